#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <type_traits>

#include "opwright/sdk/math.hpp"

namespace opwright::gpu {

/// Divides non-negative values by one fixed on the host, with a multiplication and a shift. A GPU
/// has no integer divider, and emulating one takes 20 instructions, or 100 for 64 bits.
template <typename Int>
class Divisor {
  using Unsigned = std::make_unsigned_t<Int>;
  static constexpr int kBits = sizeof(Int) * 8;

 public:
  struct Result {
    Int quotient;
    Int remainder;
  };

  Divisor() = default;
  /// An empty axis has no element to look up, so 0 is taken as 1.
  explicit Divisor(std::int64_t value)
      : value_(static_cast<Int>(std::max<std::int64_t>(value, 1))),
        shift_(static_cast<int>(std::bit_width(static_cast<Unsigned>(value_ - 1)))) {
    // Granlund and Montgomery's multiplier, less its implicit top bit.
    const auto excess = (static_cast<__uint128_t>(1) << shift_) - value_;
    multiplier_ = static_cast<Unsigned>((excess << kBits) / value_ + 1);
  }

  OPWRIGHT_HOST_DEVICE Int value() const { return value_; }

  OPWRIGHT_HOST_DEVICE Result divide(Int dividend) const {
    const auto bits = static_cast<Unsigned>(dividend);
    const auto quotient = static_cast<Int>((high_product(bits, multiplier_) + bits) >> shift_);
    return {quotient, dividend - quotient * value_};
  }

 private:
  OPWRIGHT_HOST_DEVICE static Unsigned high_product(Unsigned a, Unsigned b) {
#ifdef __CUDA_ARCH__
    return kBits == 32 ? __umulhi(a, b) : __umul64hi(a, b);
#else
    return static_cast<Unsigned>(static_cast<__uint128_t>(a) * b >> kBits);
#endif
  }

  Int value_ = 1;
  int shift_ = 0;
  Unsigned multiplier_ = 1;
};

using Divisor32 = Divisor<std::int32_t>;
using Divisor64 = Divisor<std::int64_t>;

}  // namespace opwright::gpu
