#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <functional>
#include <string>

#include "formats/spec_file.hpp"
#include "opwright/error.hpp"
#include "spec/bind.hpp"

namespace opwright {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

inline OpSpec spec_from(const std::string& text) {
  const SpecFile file = read_specs("spec.yaml", text);
  file.diagnostics.throw_errors();
  return file.specs.at(0);
}

/// Each as "line:column: severity: message".
inline std::vector<std::string> findings_in(const Diagnostics& diagnostics) {
  std::vector<std::string> findings;
  for (const Diagnostic& found : diagnostics.sorted()) {
    findings.push_back(fmt::format("{}:{}: {}: {}", found.location.line, found.location.column,
                                   to_string(found.severity), found.message));
  }
  return findings;
}

inline std::vector<std::string> findings_in(const std::string& text) {
  return findings_in(read_specs("spec.yaml", text).diagnostics);
}

inline std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
  return text.replace(text.find(from), from.size(), to);
}

inline TensorDesc f32(const Dims& shape) { return {DType::float32, shape}; }

inline TensorDesc output_of(const Call& call, std::size_t index = 0) {
  return call.outputs.at(index).value_or(TensorDesc());
}

}  // namespace opwright
