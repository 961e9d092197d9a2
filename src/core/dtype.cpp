#include "opwright/dtype.hpp"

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

// The compiler's _Float16 would need GCC 12's runtime in every program that links this.
struct Format {
  int mantissa_bits;
  int least_exponent;
  int sign;
  // The bits of the largest finite value. Those just above are infinity, or else NaN.
  int largest;
  bool has_infinity;
  bool saturates;

  int encode(double value) const {
    const int infinity = largest + (has_infinity ? 1 : 0);
    int magnitude = sign - 1;  // It is a NaN in every format.
    if (std::isinf(value)) {
      magnitude = infinity;
    } else if (!std::isnan(value)) {
      // The encodings count up in steps of the exponent's unit, so rounding carries by itself.
      const int exponent = std::max(std::ilogb(value), least_exponent);
      const double steps = std::nearbyint(std::ldexp(std::abs(value), mantissa_bits - exponent));
      magnitude = std::min(((exponent - least_exponent) << mantissa_bits) + static_cast<int>(steps),
                           saturates ? largest : infinity);
    }
    return magnitude | (std::signbit(value) ? sign : 0);
  }

  double decode(int bits) const {
    const int magnitude = bits & ~sign;
    const int binade = std::max((magnitude >> mantissa_bits) - 1, 0);
    double value =
        std::ldexp(magnitude - (binade << mantissa_bits), binade + least_exponent - mantissa_bits);
    if (magnitude > largest) value = has_infinity && magnitude == largest + 1 ? INFINITY : NAN;
    return (bits & sign) != 0 ? -value : value;
  }
};

constexpr Format kHalf = {.mantissa_bits = 10,
                          .least_exponent = -14,
                          .sign = 0x8000,
                          .largest = 0x7bff,
                          .has_infinity = true,
                          .saturates = false};

template <int kMantissaBits>
constexpr Format kFloat8 = {.mantissa_bits = kMantissaBits,
                            .least_exponent = kMantissaBits == 2 ? -14 : -6,
                            .sign = 0x80,
                            .largest = kMantissaBits == 2 ? 0x7b : 0x7e,
                            .has_infinity = kMantissaBits == 2,
                            .saturates = true};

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
  return static_cast<std::uint16_t>(kHalf.encode(value));
}

float detail::half_value(std::uint16_t bits) { return static_cast<float>(kHalf.decode(bits)); }

BFloat16::BFloat16(double value) : BFloat16(round_to_odd(value)) {}

template <int kMantissaBits>
Float8<kMantissaBits>::Float8(double value)
    : bits(static_cast<std::uint8_t>(kFloat8<kMantissaBits>.encode(value))) {}

template <int kMantissaBits>
Float8<kMantissaBits>::operator double() const {
  return kFloat8<kMantissaBits>.decode(bits);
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
