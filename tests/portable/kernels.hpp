// Small portable kernels, which each device's build of kernels.portable.cpp fills in.
#pragma once

#include "opwright/context.hpp"
#include "opwright/tensor.hpp"

namespace opwright::kernels {

enum class Function : std::uint8_t {
  sin,
  cos,
  exp,
  log,
  tanh,
  erf,
  sigmoid,
  sqrt,
  rsqrt,
  floor,
  abs,
  pow,
  divide,
  min,
  max,
  compare
};

struct Kernels {
  void (*apply)(Function function, const TensorView& a, const TensorView& b, const TensorView& y);
  /// y = a * b + c, where `b` lies from `b_axis` on and a missing `c` is 3.
  void (*multiply_add)(const TensorView& a, const TensorView& b, std::size_t b_axis,
                       const TensorView* c, const TensorView& y);
  /// y = softmax(x) * weight
  void (*softmax)(const TensorView& x, const TensorView& weight, int axis, const TensorView& y);
  /// y[i, j] = x[j, rows[i]] + bias[j], where a missing `bias` is 3.
  void (*take)(const TensorView& x, const TensorView& rows, const TensorView* bias,
               const TensorView& y);
  /// Adds 1 to sums[bins[i]] and to counts[bins[i]].
  void (*count)(const TensorView& bins, const TensorView& sums, const TensorView& counts);
};

extern const Kernels on_cpu;
[[gnu::weak]] extern const Kernels on_cuda;

}  // namespace opwright::kernels
