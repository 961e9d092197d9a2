#pragma once

#include <cstdint>

#include "opwright/host_device.hpp"

namespace opwright {

template <typename A, typename B>
OPWRIGHT_HOST_DEVICE constexpr auto ceil_div(A value, B divisor) {
  return (value + divisor - 1) / divisor;
}

template <typename A, typename B>
OPWRIGHT_HOST_DEVICE constexpr auto round_up(A value, B multiple) {
  return ceil_div(value, multiple) * multiple;
}

/// Whether every pointer is a multiple of `bytes`. Null is.
template <typename... T>
OPWRIGHT_HOST_DEVICE bool are_aligned(std::uintptr_t bytes, const T*... pointers) {
  return (reinterpret_cast<std::uintptr_t>(pointers) | ...) % bytes == 0;
}

}  // namespace opwright
