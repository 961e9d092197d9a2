// Activations of several vectors at once. It is included once for each target.
#if defined(OPWRIGHT_GROUP_NORM_ACTIVATION_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OPWRIGHT_GROUP_NORM_ACTIVATION_INL
#undef OPWRIGHT_GROUP_NORM_ACTIVATION_INL
#else
#define OPWRIGHT_GROUP_NORM_ACTIVATION_INL
#endif

#include <array>

#include "activation.hpp"
#include "cpu/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace group_norm_op::HWY_NAMESPACE {

// Minimax polynomials for 2^f on [-0.5, 0.5], highest power first, with relative errors of 1e-4
// and 1e-7: neither is above the rounding of the types that use it.
template <typename T>
inline constexpr std::array kExp2 = {0.055008743F, 0.242211133F, 0.693282962F, 1.0F};
template <>
inline constexpr std::array kExp2<float> = {0.00132647355F, 0.00967151765F, 0.0555073395F,
                                            0.240222424F,   0.693147004F,   1.0F};

template <std::size_t kTerms>
HWY_INLINE Floats polynomial(const std::array<float, kTerms>& coefficients, Floats x) {
  Floats sum = hn::Set(kFloats, coefficients[0]);
  for (std::size_t term = 1; term < kTerms; ++term)
    sum = hn::MulAdd(sum, x, hn::Set(kFloats, coefficients[term]));
  return sum;
}

/// y * sigmoid(t), as y / (1 + 2^n * 2^f), where n + f = -t * log2(e) and n is whole.
template <typename T, std::size_t kVectors>
HWY_INLINE void gate(std::array<Floats, kVectors>& ys, const std::array<Floats, kVectors>& ts) {
  const hn::RebindToUnsigned<decltype(kFloats)> bits;
  const Floats minus_log2e = hn::Set(kFloats, -1.44269504F);
  // Adding this rounds to a whole number, and leaves the exponent field of 2^n in the low bits.
  const Floats rounder = hn::Set(kFloats, 0x1.8p23F + 127);
  std::array<Floats, kVectors> powers;
  std::array<Floats, kVectors> fractions;
  for (std::size_t i = 0; i < kVectors; ++i) {
    // At these bounds 2^n is infinity and zero.
    const Floats bounded = hn::Clamp(ts[i], hn::Set(kFloats, -88.5F), hn::Set(kFloats, 88.0F));
    const Floats rounded = hn::MulAdd(bounded, minus_log2e, rounder);
    fractions[i] = hn::MulAdd(bounded, minus_log2e, hn::Sub(rounder, rounded));
    powers[i] = hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(bits, rounded)));
  }
  for (std::size_t i = 0; i < kVectors; ++i) {
    const Floats series = polynomial(kExp2<T>, fractions[i]);
    ys[i] = hn::Div(ys[i], hn::MulAdd(series, powers[i], hn::Set(kFloats, 1.0F)));
  }
}

/// To the precision of T. A NaN stays one.
template <typename T, std::size_t kVectors>
HWY_INLINE void activate(std::array<Floats, kVectors>& ys, const Activation& activation) {
  using enum Activation::Kind;
  if (activation.kind == none) return;
  if (activation.kind == relu || activation.kind == leaky_relu) {
    const Floats slope = hn::Set(kFloats, activation.negative_slope);
    for (Floats& y : ys) {
      const Floats below = activation.kind == relu ? hn::Zero(kFloats) : hn::Mul(y, slope);
      y = hn::IfThenElse(hn::Lt(y, hn::Zero(kFloats)), below, y);
    }
    return;
  }
  std::array<Floats, kVectors> ts = ys;
  if (activation.kind == gelu) {
    for (Floats& t : ts) {
      const Floats square = hn::Min(hn::Mul(t, t), hn::Set(kFloats, Activation::kLargestSquare));
      t = hn::Mul(t, polynomial(activation.polynomial, square));
    }
  }
  gate<T>(ys, ts);
}

}  // namespace group_norm_op::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
