#pragma once

#include <fmt/format.h>

#include <cstdio>
#include <utility>

#include "core/text.hpp"

namespace opwright::cli {

/// As `fmt::print`, for reports. They quote names from files, which must not steer the terminal.
template <typename... Args>
void say(std::FILE* stream, fmt::format_string<Args...> text, Args&&... args) {
  fmt::print(stream, "{}", printable(fmt::format(text, std::forward<Args>(args)...), "\n\t"));
}

template <typename... Args>
void say(fmt::format_string<Args...> text, Args&&... args) {
  say(stdout, text, std::forward<Args>(args)...);
}

}  // namespace opwright::cli
