#pragma once

#include <fmt/format.h>

#include <utility>

#include "opwright/error.hpp"

namespace opwright {

template <typename... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> message, Args&&... args) {
  throw Error(kind, fmt::format(message, std::forward<Args>(args)...));
}

template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) {
  fail(ErrorKind::refused, message, std::forward<Args>(args)...);
}

}  // namespace opwright
