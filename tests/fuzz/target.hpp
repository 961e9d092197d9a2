// libFuzzer's entry point. A target may refuse its input with an `Error`; any other exception, a
// sanitizer's report or a broken `require` is a finding.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "opwright/error.hpp"

namespace opwright {

/// Each target defines this.
void fuzz(std::string_view input);

inline void require(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "broken: %s\n", promise);
  std::abort();
}

/// Whether `action` ends without a refusal.
template <typename Action>
bool succeeds(const Action& action) {
  try {
    action();
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace opwright

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  opwright::succeeds([&] { opwright::fuzz({reinterpret_cast<const char*>(data), size}); });
  return 0;
}
