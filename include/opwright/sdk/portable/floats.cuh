// What a portable kernel computes with on a GPU: the few elements that one thread takes at a time.
#pragma once

#include <type_traits>

namespace opwright::portable {
inline namespace on_cuda {

template <typename Lane, int kCount>
struct Lanes {
  template <typename Function, typename... Arguments>
  __device__ static Lanes each(Function function, const Arguments&... arguments) {
    Lanes result;
#pragma unroll
    for (int i = 0; i < kCount; ++i) result.lanes[i] = function(arguments.lanes[i]...);
    return result;
  }

  Lanes() = default;
  __device__ Lanes(Lane value) {
#pragma unroll
    for (Lane& lane : lanes) lane = value;
  }

  Lane lanes[kCount];
};

namespace math {

/// These two are within 2 units in the last place, at a third of the cost of correct rounding.
__device__ inline float divide(float a, float b) {
  asm("div.full.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}

__device__ inline float square_root(float x) {
  asm("sqrt.approx.f32 %0, %0;" : "+f"(x));
  return x;
}

__device__ inline float least(float a, float b) { return a < b || isnan(a) ? a : b; }
__device__ inline float largest(float a, float b) { return a > b || isnan(a) ? a : b; }

/// Up to here, three terms of pi reduce an angle exactly enough.
inline constexpr float kLargestAngle = 39000;

/// sin(x + kQuarters * pi / 2), by Cody and Waite's reduction and a minimax polynomial. It takes
/// half as many instructions as `sinf`, which would make a 16-bit kernel wait for arithmetic.
template <int kQuarters>
__device__ float sine(float x) {
  constexpr float kRounder = 0x1.8p23F;  // Adding it leaves a whole number in the low bits.
  constexpr float kOverPi = 0.318309886F;
  const float rounded =
      kQuarters == 0 ? fmaf(x, kOverPi, kRounder) : fmaf(x, kOverPi, 0.5F) + kRounder;
  const float half_turns = kQuarters == 0 ? rounded - kRounder : rounded - kRounder - 0.5F;
  float rest = fmaf(half_turns, -3.14159274F, x);
  rest = fmaf(half_turns, 8.74227766e-08F, rest);
  rest = fmaf(half_turns, 3.43019883e-15F, rest);
  rest = __uint_as_float(__float_as_uint(rest) ^ __float_as_uint(rounded) << 31);
  const float square = rest * rest;
  float series = fmaf(2.60386673e-06F, square, -0.000198087801F);
  series = fmaf(fmaf(series, square, 0.0083330553F), square, -0.166666597F);
  return fmaf(series * square, rest, rest);
}

template <int kQuarters>
__device__ __noinline__ float sine_of_any(float x) {
  if (fabsf(x) <= kLargestAngle) return sine<kQuarters>(x);
  return kQuarters == 0 ? sinf(x) : cosf(x);
}

template <int kQuarters, int kCount>
__device__ Lanes<float, kCount> sines(const Lanes<float, kCount>& x) {
  using Result = Lanes<float, kCount>;
  float size = 0;
#pragma unroll
  for (const float lane : x.lanes) size = fmaxf(size, fabsf(lane));
  if (size > kLargestAngle)
    return Result::each([](float a) { return sine_of_any<kQuarters>(a); }, x);
  return Result::each([](float a) { return sine<kQuarters>(a); }, x);
}

}  // namespace math

template <int kCount>
struct Mask {
  using Bits = Lanes<bool, kCount>;

  __device__ friend Mask operator&&(const Mask& left, const Mask& right) {
    return {Bits::each([](bool a, bool b) { return a && b; }, left.bits, right.bits)};
  }
  __device__ friend Mask operator||(const Mask& left, const Mask& right) {
    return {Bits::each([](bool a, bool b) { return a || b; }, left.bits, right.bits)};
  }
  __device__ friend Mask operator!(const Mask& mask) {
    return {Bits::each([](bool a) { return !a; }, mask.bits)};
  }

  Bits bits;
};

/// Its functions are friends and not templates, so that a number converts to it.
template <int kCount>
struct Floats : Lanes<float, kCount> {
  using Base = Lanes<float, kCount>;
  using Truths = Lanes<bool, kCount>;

  Floats() = default;
  __device__ Floats(float value) : Base(value) {}
  __device__ Floats(const Base& lanes) : Base(lanes) {}

#define OPWRIGHT_UNARY(name, expression)                           \
  __device__ friend Floats name(const Floats& floats) {            \
    return Base::each([](float x) { return expression; }, floats); \
  }
#define OPWRIGHT_BINARY(Result, Values, name, expression)                            \
  __device__ friend Result name(const Floats& left, const Floats& right) {           \
    return {Values::each([](float a, float b) { return expression; }, left, right)}; \
  }

  OPWRIGHT_UNARY(operator-, -x)
  OPWRIGHT_UNARY(abs, fabsf(x))
  OPWRIGHT_UNARY(floor, floorf(x))
  OPWRIGHT_UNARY(sqrt, math::square_root(x))
  OPWRIGHT_UNARY(rsqrt, rsqrtf(x))
  OPWRIGHT_UNARY(exp, expf(x))
  OPWRIGHT_UNARY(log, logf(x))
  OPWRIGHT_UNARY(tanh, tanhf(x))
  OPWRIGHT_UNARY(erf, erff(x))
  OPWRIGHT_UNARY(sigmoid, math::divide(1, 1 + expf(-x)))
  OPWRIGHT_BINARY(Floats, Base, operator+, a + b)
  OPWRIGHT_BINARY(Floats, Base, operator-, a - b)
  OPWRIGHT_BINARY(Floats, Base, operator*, a* b)
  OPWRIGHT_BINARY(Floats, Base, operator/, math::divide(a, b))
  OPWRIGHT_BINARY(Floats, Base, min, math::least(a, b))
  OPWRIGHT_BINARY(Floats, Base, max, math::largest(a, b))
  OPWRIGHT_BINARY(Floats, Base, pow, powf(a, b))
  OPWRIGHT_BINARY(Mask<kCount>, Truths, operator<, a < b)
  OPWRIGHT_BINARY(Mask<kCount>, Truths, operator<=, a <= b)
  OPWRIGHT_BINARY(Mask<kCount>, Truths, operator>, a > b)
  OPWRIGHT_BINARY(Mask<kCount>, Truths, operator>=, a >= b)
  OPWRIGHT_BINARY(Mask<kCount>, Truths, operator==, a == b)
  OPWRIGHT_BINARY(Mask<kCount>, Truths, operator!=, a != b)

#undef OPWRIGHT_UNARY
#undef OPWRIGHT_BINARY

  __device__ friend Floats sin(const Floats& x) { return math::sines<0>(x); }
  __device__ friend Floats cos(const Floats& x) { return math::sines<1>(x); }
};

template <int kCount>
__device__ Floats<kCount> where(const Mask<kCount>& mask,
                                const std::type_identity_t<Floats<kCount>>& yes,
                                const std::type_identity_t<Floats<kCount>>& no) {
  const auto choose = [](bool is_set, float a, float b) { return is_set ? a : b; };
  return Lanes<float, kCount>::each(choose, mask.bits, yes, no);
}

}  // namespace on_cuda
}  // namespace opwright::portable
