#include "opwright/dtype.hpp"

#include <hwy/base.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "core/fail.hpp"

namespace opwright {
namespace {

// In the order of the enumeration.
constexpr std::array<std::string_view, 10> kNames = {"float32", "float16", "bfloat16", "float64",
                                                     "int8",    "int16",   "int32",    "int64",
                                                     "uint8",   "bool"};

// Narrows so that an inexact result is odd. A second rounding, to 16 bits, then gives what
// rounding `value` directly would have.
float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  if (!std::isfinite(nearest) || nearest == value) return nearest;
  const std::uint32_t rounded_away = std::abs(nearest) > std::abs(value) ? 1 : 0;
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(nearest) - rounded_away) | 1U);
}

}  // namespace

Half::Half(double value)
    : bits(hwy::BitCastScalar<std::uint16_t>(hwy::F16FromF32(round_to_odd(value)))) {}

Half::operator double() const { return hwy::F32FromF16(hwy::BitCastScalar<hwy::float16_t>(bits)); }

BFloat16::BFloat16(double value)
    : bits(hwy::BitCastScalar<std::uint16_t>(hwy::BF16FromF32(round_to_odd(value)))) {}

BFloat16::operator double() const {
  return hwy::F32FromBF16(hwy::BitCastScalar<hwy::bfloat16_t>(bits));
}

void detail::refuse_dtype(DType dtype) { refuse("{} is not supported here", to_string(dtype)); }

std::string_view to_string(DType dtype) { return kNames.at(static_cast<std::size_t>(dtype)); }

std::optional<DType> parse_dtype(std::string_view name) {
  const auto* found = std::find(kNames.begin(), kNames.end(), name);
  if (found == kNames.end()) return std::nullopt;
  return static_cast<DType>(found - kNames.begin());
}

std::size_t size_of(DType dtype) {
  return dispatch_any(dtype, []<typename T>(std::type_identity<T>) { return sizeof(T); });
}

bool is_floating(DType dtype) {
  return dispatch_any(dtype,
                      []<typename T>(std::type_identity<T>) { return !std::is_integral_v<T>; });
}

}  // namespace opwright
