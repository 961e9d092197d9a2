// What a portable kernel computes with on a CPU. Highway includes this once for each target.
//
// A kernel's function is compiled for no particular instruction set, so nothing here may be forced
// inline into it. The loop that calls it is flattened instead, which inlines both into that loop.
#if defined(OPWRIGHT_PORTABLE_FLOATS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OPWRIGHT_PORTABLE_FLOATS_INL
#undef OPWRIGHT_PORTABLE_FLOATS_INL
#else
#define OPWRIGHT_PORTABLE_FLOATS_INL
#endif

#include <hwy/contrib/math/math-inl.h>

#include <array>
#include <cmath>

#include "opwright/sdk/cpu/simd-inl.hpp"
#include "opwright/sdk/portable/sine.hpp"

HWY_BEFORE_NAMESPACE();
namespace opwright::portable::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::ScalableTag<float>;
using Part = hn::Vec<Tag>;

inline constexpr int kPartLanes = hn::MaxLanes(Tag());
/// Several vectors hide each other's latency. They also make every ABI pass `Floats` in memory.
inline constexpr int kParts = 4;
inline constexpr int kLanes = kParts * kPartLanes;

/// Calls `body(part)` for each part, with no loop that could keep them out of registers.
template <typename Body>
HWY_INLINE void for_each_part(Body body) {
  body(0);
  body(1);
  body(2);
  body(3);
}

struct alignas(64) Floats {
  Floats() = default;
  HWY_ATTR Floats(float value) {
    for_each_part([&](int i) OPWRIGHT_INLINE { parts[i] = hn::Set(Tag(), value); });
  }

  Part parts[kParts];
};

/// Each lane has all of its bits set, or none.
struct Mask {
  Floats bits;
};

template <typename Function, typename... Arguments>
HWY_INLINE Floats each(Function function, const Arguments&... arguments) {
  Floats result;
  for_each_part([&](int i) OPWRIGHT_INLINE { result.parts[i] = function(arguments.parts[i]...); });
  return result;
}

#define OPWRIGHT_UNARY(name, expression)                                    \
  inline Floats name(const Floats& floats) {                                \
    return each([](Part x) OPWRIGHT_INLINE { return expression; }, floats); \
  }
#define OPWRIGHT_BINARY(Result, name, expression)                                          \
  inline Result name(const Floats& left, const Floats& right) {                            \
    return {each([](Part a, Part b) OPWRIGHT_INLINE { return expression; }, left, right)}; \
  }

OPWRIGHT_UNARY(operator-, hn::Neg(x))
OPWRIGHT_UNARY(abs, hn::Abs(x))
OPWRIGHT_UNARY(floor, hn::Floor(x))
OPWRIGHT_UNARY(sqrt, hn::Sqrt(x))
OPWRIGHT_BINARY(Floats, operator+, hn::Add(a, b))
OPWRIGHT_BINARY(Floats, operator-, hn::Sub(a, b))
OPWRIGHT_BINARY(Floats, operator*, hn::Mul(a, b))
OPWRIGHT_BINARY(Floats, operator/, hn::Div(a, b))
OPWRIGHT_BINARY(Floats, min, hn::IfThenElse(hn::Or(hn::Lt(a, b), hn::IsNaN(a)), a, b))
OPWRIGHT_BINARY(Floats, max, hn::IfThenElse(hn::Or(hn::Gt(a, b), hn::IsNaN(a)), a, b))
OPWRIGHT_BINARY(Mask, operator<, hn::VecFromMask(Tag(), hn::Lt(a, b)))
OPWRIGHT_BINARY(Mask, operator<=, hn::VecFromMask(Tag(), hn::Le(a, b)))
OPWRIGHT_BINARY(Mask, operator>, hn::VecFromMask(Tag(), hn::Gt(a, b)))
OPWRIGHT_BINARY(Mask, operator>=, hn::VecFromMask(Tag(), hn::Ge(a, b)))
OPWRIGHT_BINARY(Mask, operator==, hn::VecFromMask(Tag(), hn::Eq(a, b)))

inline Mask operator&&(const Mask& left, const Mask& right) {
  return {
      each([](Part a, Part b) OPWRIGHT_INLINE { return hn::And(a, b); }, left.bits, right.bits)};
}
inline Mask operator||(const Mask& left, const Mask& right) {
  return {each([](Part a, Part b) OPWRIGHT_INLINE { return hn::Or(a, b); }, left.bits, right.bits)};
}
inline Mask operator!(const Mask& mask) {
  return {each([](Part a) OPWRIGHT_INLINE { return hn::Not(a); }, mask.bits)};
}
inline Mask operator!=(const Floats& a, const Floats& b) { return !(a == b); }

inline Floats where(const Mask& mask, const Floats& yes, const Floats& no) {
  return each([](Part bits, Part a, Part b)
                  OPWRIGHT_INLINE { return hn::IfVecThenElse(bits, a, b); },
              mask.bits, yes, no);
}

/// A scalar function of the C library, for the lanes that `is_done` leaves.
[[gnu::cold, gnu::noinline, gnu::const]] inline Part finish_lanes(Part x, Part result, Part is_done,
                                                                  float (*function)(float)) {
  std::array<float, kPartLanes> lanes;
  hn::StoreU(x, Tag(), lanes.data());
  for (float& lane : lanes) lane = function(lane);
  return hn::IfVecThenElse(is_done, result, hn::LoadU(Tag(), lanes.data()));
}

/// Highway's functions hold only within a range, and none of them for a NaN.
HWY_INLINE Part within(hn::Mask<Tag> range, Part x, Part result, float (*otherwise)(float)) {
  if (HWY_LIKELY(hn::AllTrue(Tag(), range))) return result;
  return finish_lanes(x, result, hn::VecFromMask(Tag(), range), otherwise);
}

HWY_INLINE hn::Mask<Tag> is_at_most(Part x, float limit) {
  return hn::Le(x, hn::Set(Tag(), limit));
}

HWY_INLINE hn::Mask<Tag> is_positive_and_finite(Part x) {
  return hn::And(hn::Gt(x, hn::Zero(Tag())), hn::IsFinite(x));
}

OPWRIGHT_UNARY(exp, within(is_at_most(x, 88), x, hn::Exp(Tag(), x), expf))
OPWRIGHT_UNARY(log, within(is_positive_and_finite(x), x, hn::Log(Tag(), x), logf))
OPWRIGHT_UNARY(tanh, within(hn::IsFinite(x), x, hn::Tanh(Tag(), x), tanhf))
OPWRIGHT_BINARY(
    Floats, flip_sign_if_odd,
    hn::Xor(a, hn::BitCast(Tag(), hn::ShiftLeft<31>(hn::BitCast(hn::RebindToUnsigned<Tag>(), b)))))

#undef OPWRIGHT_UNARY
#undef OPWRIGHT_BINARY

inline Floats fma(const Floats& a, const Floats& b, const Floats& c) {
  return each([](Part x, Part y, Part z) OPWRIGHT_INLINE { return hn::MulAdd(x, y, z); }, a, b, c);
}

template <int kQuarters>
Floats sine(const Floats& x) {
  const auto without_fma = [](Part angle) OPWRIGHT_INLINE {
    return kQuarters == 0 ? hn::Sin(Tag(), angle) : hn::Cos(Tag(), angle);
  };
  const auto mend = [](Part angle, Part result) OPWRIGHT_INLINE {
    return within(is_at_most(hn::Abs(angle), kLargestAngle), angle, result,
                  kQuarters == 0 ? sinf : cosf);
  };
  return each(mend, x, HWY_NATIVE_FMA ? reduced_sine<kQuarters>(x) : each(without_fma, x));
}

inline Floats sin(const Floats& x) { return sine<0>(x); }
inline Floats cos(const Floats& x) { return sine<1>(x); }
inline Floats rsqrt(const Floats& x) { return 1 / sqrt(x); }

inline Floats sigmoid(const Floats& x) {
  const Floats small = exp(-abs(x));
  return where(x < 0, small, 1) / (1 + small);
}

/// Minimax fits, which Highway lacks: of erf(x) / x up to 1, and of log(erfc(x)) from there to 4.
inline Floats erf(const Floats& x) {
  const Floats square = x * x;
  Floats near = 7.85379816e-05F * square - 0.000801017566F;
  near = ((near * square + 0.00518832589F) * square - 0.026853811F) * square + 0.112835854F;
  near = (near * square - 0.37612626F) * square + 1.12837911F;
  const Floats size = min(abs(x), 4);
  Floats far = (0.000185575729F * size - 0.00293962494F) * size + 0.0218053926F;
  far = ((far * size - 0.103037529F) * size - 0.638225496F) * size - 1.12704015F;
  far = 1 - exp(far * size - 0.000353688694F);
  return where(size < 1, x * near, where(x < 0, -far, far));
}

/// It has no SIMD form here, so multiply for a small whole exponent.
inline Floats pow(const Floats& base, const Floats& exponent) {
  const auto lanewise = [](Part a, Part b) OPWRIGHT_INLINE {
    std::array<std::array<float, kPartLanes>, 2> lanes;
    hn::StoreU(a, Tag(), lanes[0].data());
    hn::StoreU(b, Tag(), lanes[1].data());
    for (int i = 0; i < kPartLanes; ++i) lanes[0][i] = std::pow(lanes[0][i], lanes[1][i]);
    return hn::LoadU(Tag(), lanes[0].data());
  };
  return each(lanewise, base, exponent);
}

}  // namespace opwright::portable::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
