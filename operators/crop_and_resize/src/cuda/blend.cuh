#pragma once

#include <opwright/sdk/cuda/vector.cuh>

#include "problem.hpp"
#include "sampling.hpp"

namespace crop_and_resize_op {

struct alignas(16) BoxSampler {
  __device__ BoxSampler(const Problem& problem, const float* rois, std::int64_t box)
      : rows(rois[4 * box], rois[4 * box + 2], problem.height, problem.crop_height),
        columns(rois[4 * box + 1], rois[4 * box + 3], problem.width, problem.crop_width) {}

  AxisSampler rows;
  AxisSampler columns;
};

/// The four pixels around one sample, N channels of each.
template <typename T, int N>
struct Corners {
  __device__ gpu::Vector<T, N> blend(const Tap& y, const Tap& x) const {
    const auto mix = [](float a, float b, float fraction) { return fmaf(b - a, fraction, a); };
    return gpu::Vector<T, N>::rounded([&](int lane) {
      return mix(mix(top_left[lane], top_right[lane], x.fraction),
                 mix(bottom_left[lane], bottom_right[lane], x.fraction), y.fraction);
    });
  }

  gpu::Vector<T, N> top_left;
  gpu::Vector<T, N> top_right;
  gpu::Vector<T, N> bottom_left;
  gpu::Vector<T, N> bottom_right;
};

}  // namespace crop_and_resize_op
