#pragma once

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

#include <atomic>
#include <type_traits>

#include "opwright/half.hpp"

namespace opwright {

/// Adds to an element that other threads may add to, on either device. It takes the floats of 16 to
/// 64 bits and the integers of 32 and 64. A float sum depends on the threads' order.
template <typename T, typename Value>
OPWRIGHT_HOST_DEVICE void atomic_add(T* element, Value value) {
  const auto addend = static_cast<T>(value);
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<T, Half>) {
    atomicAdd(reinterpret_cast<__half*>(element), __ushort_as_half(addend.bits));
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    atomicAdd(reinterpret_cast<__nv_bfloat16*>(element), __ushort_as_bfloat16(addend.bits));
  } else if constexpr (std::is_integral_v<T> && sizeof(T) == 8) {
    atomicAdd(reinterpret_cast<unsigned long long*>(element), addend);
  } else {
    atomicAdd(element, addend);
  }
#else
  if constexpr (std::is_arithmetic_v<T>) {
    std::atomic_ref(*element).fetch_add(addend, std::memory_order_relaxed);
  } else {
    const std::atomic_ref cell(element->bits);
    T old;
    old.bits = cell.load(std::memory_order_relaxed);
    const auto sum = [&] { return T(static_cast<float>(old) + static_cast<float>(addend)).bits; };
    while (!cell.compare_exchange_weak(old.bits, sum(), std::memory_order_relaxed)) {
    }
  }
#endif
}

}  // namespace opwright
