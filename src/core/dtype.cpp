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
constexpr std::array<std::string_view, 15> kNames = {
    "float32", "float16", "bfloat16", "float64", "int8",   "int16",         "int32",      "int64",
    "uint8",   "bool",    "uint16",   "uint32",  "uint64", "float8_e4m3fn", "float8_e5m2"};

template <int kMantissaBits>
struct Float8Format {
  static constexpr bool kHasInfinity = kMantissaBits == 2;
  static constexpr int kLeastExponent = kHasInfinity ? -14 : -6;
  /// The bits of the largest finite value. Those just above are infinity, or else NaN.
  static constexpr int kLargest = kHasInfinity ? 0x7b : 0x7e;
  static constexpr int kNan = 0x7f;
  static constexpr int kSign = 0x80;
};

// Narrows so that an inexact result is odd. A second rounding, to 16 bits, then gives what
// rounding `value` directly would have.
float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  if (!std::isfinite(nearest) || nearest == value) return nearest;
  const std::uint32_t rounded_away = std::abs(nearest) > std::abs(value) ? 1 : 0;
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(nearest) - rounded_away) | 1U);
}

}  // namespace

std::uint16_t detail::half_bits(double value) {
  return hwy::BitCastScalar<std::uint16_t>(hwy::F16FromF32(round_to_odd(value)));
}

float detail::half_value(std::uint16_t bits) {
  return hwy::F32FromF16(hwy::BitCastScalar<hwy::float16_t>(bits));
}

BFloat16::BFloat16(double value) : BFloat16(round_to_odd(value)) {}

template <int kMantissaBits>
Float8<kMantissaBits>::Float8(double value) {
  using Format = Float8Format<kMantissaBits>;
  int magnitude = Format::kNan;
  if (std::isinf(value)) {
    magnitude = Format::kLargest + (Format::kHasInfinity ? 1 : 0);
  } else if (!std::isnan(value)) {
    // The encodings count up in steps of the exponent's unit, so rounding carries by itself.
    const int exponent = std::max(std::ilogb(value), Format::kLeastExponent);
    const double steps = std::nearbyint(std::ldexp(std::abs(value), kMantissaBits - exponent));
    magnitude =
        std::min(((exponent - Format::kLeastExponent) << kMantissaBits) + static_cast<int>(steps),
                 Format::kLargest);
  }
  bits = static_cast<std::uint8_t>(magnitude | (std::signbit(value) ? Format::kSign : 0));
}

template <int kMantissaBits>
Float8<kMantissaBits>::operator double() const {
  using Format = Float8Format<kMantissaBits>;
  const int magnitude = bits & ~Format::kSign;
  const int binade = std::max((magnitude >> kMantissaBits) - 1, 0);
  double value = std::ldexp(magnitude - (binade << kMantissaBits),
                            binade + Format::kLeastExponent - kMantissaBits);
  if (magnitude > Format::kLargest)
    value = Format::kHasInfinity && magnitude == Format::kLargest + 1 ? INFINITY : NAN;
  return (bits & Format::kSign) != 0 ? -value : value;
}

template struct Float8<2>;
template struct Float8<3>;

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
