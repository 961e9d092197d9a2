#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define OPWRIGHT_HOST_DEVICE __host__ __device__
#else
#define OPWRIGHT_HOST_DEVICE
#endif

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
