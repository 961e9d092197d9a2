#pragma once

#include "activation.hpp"

namespace group_norm_op {

/// y * sigmoid(t), from the halves of both, to the precision of T.
template <typename T>
__device__ float gated(float half_y, float half_t) {
  if constexpr (sizeof(T) == 2) {
    // One special-function instruction in place of two; its error is too large for float32.
    float tanh;
    asm("tanh.approx.f32 %0, %1;" : "=f"(tanh) : "f"(half_t));
    return fmaf(half_y, tanh, half_y);
  } else {
    return __fdividef(half_y, fmaf(0.5F, __expf(-2 * half_t), 0.5F));
  }
}

/// A NaN stays one.
template <typename T, int N>
__device__ void activate(float (&ys)[N], const Activation& activation) {
  using Kind = Activation::Kind;
  const auto for_each = [&](auto function) {
#pragma unroll
    for (float& y : ys) y = function(y);
  };
  if (activation.kind == Kind::silu) {
    for_each([](float y) { return gated<T>(0.5F * y, 0.5F * y); });
  } else if (activation.kind == Kind::relu) {
    for_each([](float y) { return y < 0 ? 0 : y; });
  } else if (activation.kind == Kind::leaky_relu) {
    for_each([&](float y) { return y < 0 ? y * activation.negative_slope : y; });
  } else if (activation.kind == Kind::gelu) {
    for_each([&](float y) {
      const float square = fminf(y * y, Activation::kLargestSquare);
      float factor = 0;
#pragma unroll
      for (const float coefficient : activation.polynomial)
        factor = fmaf(factor, square, coefficient);
      return gated<T>(0.5F * y, 0.5F * y * factor);
    });
  }
}

}  // namespace group_norm_op
