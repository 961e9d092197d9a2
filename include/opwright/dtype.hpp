#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

#include "opwright/half.hpp"

namespace opwright {

enum class DType : std::uint8_t {
  float32,
  float16,
  bfloat16,
  float64,
  int8,
  int16,
  int32,
  int64,
  uint8,
  boolean,
  uint16,
  uint32,
  uint64,
  float8_e4m3fn,
  float8_e5m2,
};

/// 8-bit float storage with 3 or 2 bits of mantissa. Conversion rounds once, to nearest even, and a
/// finite value that is too large saturates, as in CUDA and in ONNX's Cast.
template <int kMantissaBits>
struct Float8 {
  Float8() = default;
  explicit Float8(double value);
  explicit operator double() const;
  explicit operator float() const { return static_cast<float>(static_cast<double>(*this)); }
  std::uint8_t bits;
};
using Float8E4M3 = Float8<3>;
using Float8E5M2 = Float8<2>;

namespace detail {
template <typename T>
consteval DType dtype_of() {
  if constexpr (std::is_same_v<T, float>) return DType::float32;
  if constexpr (std::is_same_v<T, Half>) return DType::float16;
  if constexpr (std::is_same_v<T, BFloat16>) return DType::bfloat16;
  if constexpr (std::is_same_v<T, double>) return DType::float64;
  if constexpr (std::is_same_v<T, std::int8_t>) return DType::int8;
  if constexpr (std::is_same_v<T, std::int16_t>) return DType::int16;
  if constexpr (std::is_same_v<T, std::int32_t>) return DType::int32;
  if constexpr (std::is_same_v<T, std::int64_t>) return DType::int64;
  if constexpr (std::is_same_v<T, std::uint8_t>) return DType::uint8;
  if constexpr (std::is_same_v<T, bool>) return DType::boolean;
  if constexpr (std::is_same_v<T, std::uint16_t>) return DType::uint16;
  if constexpr (std::is_same_v<T, std::uint32_t>) return DType::uint32;
  if constexpr (std::is_same_v<T, std::uint64_t>) return DType::uint64;
  if constexpr (std::is_same_v<T, Float8E4M3>) return DType::float8_e4m3fn;
  if constexpr (std::is_same_v<T, Float8E5M2>) return DType::float8_e5m2;
}
[[noreturn]] void refuse_dtype(DType dtype);
}  // namespace detail

template <typename T>
inline constexpr DType dtype_of = detail::dtype_of<std::remove_const_t<T>>();

std::string_view to_string(DType dtype);
std::optional<DType> parse_dtype(std::string_view name);
std::size_t size_of(DType dtype);
bool is_floating(DType dtype);

/// Calls `body(std::type_identity<T>{})` with the one of the listed types that `dtype` names.
template <typename First, typename... Rest, typename Body>
decltype(auto) dispatch(DType dtype, Body&& body) {
  if (dtype != dtype_of<First>) {
    if constexpr (sizeof...(Rest) > 0) {
      return dispatch<Rest...>(dtype, body);
    } else {
      detail::refuse_dtype(dtype);
    }
  }
  return body(std::type_identity<First>{});
}

/// Over the float types that kernels take.
template <typename Body>
decltype(auto) dispatch_float(DType dtype, Body&& body) {
  return dispatch<float, Half, BFloat16>(dtype, body);
}

template <typename Body>
decltype(auto) dispatch_any(DType dtype, Body&& body) {
  return dispatch<float, Half, BFloat16, double, std::int8_t, std::int16_t, std::int32_t,
                  std::int64_t, std::uint8_t, bool, std::uint16_t, std::uint32_t, std::uint64_t,
                  Float8E4M3, Float8E5M2>(dtype, body);
}

}  // namespace opwright
