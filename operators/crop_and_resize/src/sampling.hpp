// Where a crop samples its image. The CPU and CUDA kernels share this, so they agree to the bit.
#pragma once

#include <cmath>

#include <opwright/sdk/bilinear.hpp>
#include <opwright/sdk/math.hpp>

#include "problem.hpp"

namespace crop_and_resize_op {

/// The two pixels that one sample mixes along one axis.
struct Tap {
  OPWRIGHT_HOST_DEVICE bool is_inside() const { return low >= 0; }

  int low;   ///< -1 for a sample outside the image.
  int high;  ///< `low` again for a sample exactly on a pixel, which must not touch its neighbour.
  float fraction;
};

/// The samples of one box along one axis.
class AxisSampler {
 public:
  AxisSampler() = default;
  OPWRIGHT_HOST_DEVICE AxisSampler(float from, float to, int extent, int samples)
      : last_(static_cast<float>(extent - 1)),
        is_within_(from >= 0 && from <= 1 && to >= 0 && to <= 1) {
    if (samples > 1) {
      start_ = unfused_product(from, last_);
      step_ = unfused_product(to - from, last_) / static_cast<float>(samples - 1);
    } else {
      start_ = static_cast<float>(0.5 * (from + to) * last_);
    }
  }

  OPWRIGHT_HOST_DEVICE Tap operator()(int sample) const {
    float position = start_ + unfused_product(static_cast<float>(sample), step_);
    // Rounding must not push the edge of a box that lies within the image out of it.
    if (is_within_ != 0) position = fminf(fmaxf(position, 0.0F), last_);
    // A non-finite edge makes every position non-finite, so it lands here too.
    if (!(position >= 0 && position <= last_)) position = -1;
    const int low = static_cast<int>(position);
    const float fraction = position - static_cast<float>(low);
    return {low, fraction > 0 ? low + 1 : low, fraction};
  }

 private:
  float start_ = 0;
  float step_ = 0;
  float last_ = 0;
  int is_within_ = 0;  // A whole word, so that a GPU loads a sampler in one piece.
};

}  // namespace crop_and_resize_op
