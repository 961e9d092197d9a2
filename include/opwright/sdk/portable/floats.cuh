// What a portable kernel computes with on a GPU: the few elements that one thread takes at a time.
#pragma once

#include <type_traits>

#include "opwright/sdk/portable/sine.hpp"

namespace opwright::portable {
inline namespace on_cuda {

template <typename Lane, int kCount>
struct Lanes {
  template <typename Function, typename... Arguments>
  __device__ static Lanes each(Function function, const Arguments&... arguments) {
    return of([&](int i) { return function(arguments.lanes[i]...); });
  }

  template <typename Function>
  __device__ static Lanes of(Function function) {
    Lanes result;
#pragma unroll
    for (int i = 0; i < kCount; ++i) result.lanes[i] = function(i);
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

template <int kQuarters>
__device__ __noinline__ float sine_of_any(float x) {
  return kQuarters == 0 ? sinf(x) : cosf(x);
}

template <int kQuarters, typename Floats>
__device__ Floats sine(const Floats& x) {
  float size = 0;
#pragma unroll
  for (const float lane : x.lanes) size = fmaxf(size, fabsf(lane));
  if (size <= kLargestAngle) return reduced_sine<kQuarters>(x);
  const auto mend = [](float angle, float result) {
    return fabsf(angle) > kLargestAngle ? sine_of_any<kQuarters>(angle) : result;
  };
  return Floats::each(mend, x, reduced_sine<kQuarters>(x));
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
  OPWRIGHT_BINARY(Floats, Base, flip_sign_if_odd,
                  __uint_as_float(__float_as_uint(a) ^ __float_as_uint(b) << 31))

#undef OPWRIGHT_UNARY
#undef OPWRIGHT_BINARY

  __device__ friend Floats fma(const Floats& a, const Floats& b, const Floats& c) {
    return Base::each([](float x, float y, float z) { return fmaf(x, y, z); }, a, b, c);
  }
  __device__ friend Floats sin(const Floats& x) { return math::sine<0>(x); }
  __device__ friend Floats cos(const Floats& x) { return math::sine<1>(x); }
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
