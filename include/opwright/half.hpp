// The 16-bit floats. Conversion rounds once, to nearest even. To and from `float` it is inline, and
// works on a GPU too.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>

#include <cstring>
#include "opwright/host_device.hpp"

namespace opwright {

namespace detail {
[[gnu::const]] std::uint16_t half_bits(double value);
[[gnu::const]] float half_value(std::uint16_t bits);
}  // namespace detail

/// IEEE binary16 storage. On x86 it uses F16C, which every CPU with AVX2 has. That is written in
/// assembly, since an intrinsic cannot be inlined into code that is compiled for any x86.
struct Half {
  Half() = default;
  explicit Half(double value) : bits(detail::half_bits(value)) {}

  // A template, so that an integer still converts through double.
  OPWRIGHT_HOST_DEVICE explicit Half(std::same_as<float> auto value) {
#if defined(__CUDA_ARCH__)
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#elif defined(__aarch64__)
    const __fp16 narrow = value;
    bits = std::bit_cast<std::uint16_t>(narrow);
#else
    if (__builtin_cpu_supports("avx2")) {
      asm volatile("vcvtps2ph $0, %0, %0" : "+x"(value));
      bits = static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(value));
    } else {
      bits = detail::half_bits(value);
    }
#endif
  }

  OPWRIGHT_HOST_DEVICE explicit operator float() const {
#if defined(__CUDA_ARCH__)
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#elif defined(__aarch64__)
    return std::bit_cast<__fp16>(bits);
#else
    if (!__builtin_cpu_supports("avx2")) return detail::half_value(bits);
    float value;
    // Loading straight into a vector register saves a move, and a quarter of a plain loop's time.
    asm volatile("vpbroadcastw %1, %0; vcvtph2ps %0, %0" : "=x"(value) : "m"(bits));
    return value;
#endif
  }

  OPWRIGHT_HOST_DEVICE explicit operator double() const { return static_cast<float>(*this); }

  std::uint16_t bits;
};

/// bfloat16 storage: the upper half of a float.
struct BFloat16 {
  BFloat16() = default;
  explicit BFloat16(double value);

  OPWRIGHT_HOST_DEVICE explicit BFloat16(std::same_as<float> auto value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#else
    constexpr std::uint32_t kQuietNan = 0x400000;
    std::uint32_t exact = 0;
    memcpy(&exact, &value, sizeof exact);
    const std::uint32_t rounded = exact + 0x7fff + (exact >> 16 & 1);
    const bool is_nan = (exact & 0x7fffffff) > 0x7f800000;
    bits = static_cast<std::uint16_t>((is_nan ? exact | kQuietNan : rounded) >> 16);
#endif
  }

  OPWRIGHT_HOST_DEVICE explicit operator float() const {
    const std::uint32_t wide = std::uint32_t{bits} << 16;
    float value = 0;
    memcpy(&value, &wide, sizeof value);
    return value;
  }

  OPWRIGHT_HOST_DEVICE explicit operator double() const { return static_cast<float>(*this); }

  std::uint16_t bits;
};

}  // namespace opwright
