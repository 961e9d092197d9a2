// Where a box samples its image. The CPU and CUDA kernels share this, so they agree to the bit.
#pragma once

#include <algorithm>
#include <cmath>

#include <opwright/sdk/bilinear.hpp>
#include <opwright/sdk/tunables.hpp>

#include "problem.hpp"

namespace roi_align_op {

/// A pixel along one axis, and how much of it is taken. With a weight of 0 it must not be read.
struct alignas(8) Tap {
  int pixel;
  float weight;
};

/// The two pixels that a sample lies between.
struct Sample {
  OPWRIGHT_HOST_DEVICE bool is_inside() const { return low.weight > 0; }

  Tap low;
  Tap high;
};

/// The samples of one box along one axis.
class AxisSampler {
 public:
  OPWRIGHT_HOST_DEVICE AxisSampler(const Problem& problem, float from, float to, int extent,
                                   int bins)
      : extent_(extent), count_(problem.sampling_ratio) {
    const float shift = problem.is_half_pixel ? 0.5F : 0;
    start_ = unfused_product(from, problem.scale) - shift;
    float length = unfused_product(to, problem.scale) - shift - start_;
    if (!problem.is_half_pixel && !(length > 1)) length = 1;
    bin_length_ = length / static_cast<float>(bins);
    if (count_ == 0 && bin_length_ > 0) {
      // The limit keeps a wild box from taking for ever.
      const auto most = static_cast<float>(std::max(2 * extent, 256));
      count_ = static_cast<int>(ceilf(std::min(bin_length_, most)));
    }
  }

  /// Of each bin.
  OPWRIGHT_HOST_DEVICE int count() const { return count_; }

  OPWRIGHT_HOST_DEVICE Sample operator()(int bin, int sample) const {
    float at = start_ + unfused_product(static_cast<float>(bin), bin_length_) +
               (static_cast<float>(sample) + 0.5F) * bin_length_ / static_cast<float>(count_);
    if (!(at >= -1 && at <= static_cast<float>(extent_))) return {};
    at = std::min(std::max(at, 0.0F), static_cast<float>(extent_ - 1));
    const int low = static_cast<int>(at);
    const float past = at - static_cast<float>(low);
    return {{low, 1 - past}, {low + 1, past}};
  }

  /// An average of bilinear samples is separable, and neighbouring samples share pixels. This lists
  /// a bin's pixels with their shares of the average, and returns how many, or -1 if they overflow.
  OPWRIGHT_HOST_DEVICE int merge(int bin, Tap* taps, int capacity) const {
    const float share = 1 / static_cast<float>(std::max(count_, 1));
    int listed = 0;
    const auto add = [&](Tap tap) {
      if (tap.weight == 0) return true;
      for (int i = std::max(listed - 2, 0); i < listed; ++i) {
        if (taps[i].pixel != tap.pixel) continue;
        taps[i].weight += tap.weight;
        return true;
      }
      if (listed == capacity) return false;
      taps[listed++] = tap;
      return true;
    };
    for (int i = 0; i < count_; ++i) {
      const Sample sample = (*this)(bin, i);
      if (!add(sample.low) || !add(sample.high)) return -1;
    }
    for (int i = 0; i < listed; ++i) taps[i].weight *= share;
    return listed;
  }

 private:
  float start_;
  float bin_length_;
  int extent_;
  int count_;
};

struct Box {
  OPWRIGHT_HOST_DEVICE AxisSampler rows(const Problem& problem) const {
    return {problem, top, bottom, problem.height, problem.bin_rows};
  }
  OPWRIGHT_HOST_DEVICE AxisSampler columns(const Problem& problem) const {
    return {problem, left, right, problem.width, problem.bin_columns};
  }

  float left;
  float top;
  float right;
  float bottom;
};

/// The image of a box, or -1 if there is no such image.
OPWRIGHT_HOST_DEVICE inline std::int64_t image_of(const Problem& problem, const void* indices,
                                                  std::int64_t box) {
  const std::int64_t image = problem.has_wide_indices
                                 ? static_cast<const std::int64_t*>(indices)[box]
                                 : static_cast<const std::int32_t*>(indices)[box];
  return image >= 0 && image < problem.images ? image : -1;
}

/// The merged taps of one box: a list for each row of bins, and then for each column.
struct TapTable {
  /// How many taps a list may hold if all must fit in `bytes`. 0 means that there is no table.
  static int capacity_for(const Problem& problem, int bytes, const Tunables& tunables) {
    if (problem.takes_max) return 0;
    const int needed = problem.sampling_ratio > 0 ? 2 * problem.sampling_ratio
                                                  : std::max(problem.height, problem.width);
    const int room = bytes / int{sizeof(Tap)} / lists(problem) - 1;
    return static_cast<int>(tunable_within(tunables, "TAPS", needed, 0, room));
  }
  static constexpr int lists(const Problem& problem) {
    return problem.bin_rows + problem.bin_columns;
  }
  static int size(const Problem& problem, int capacity) {
    return capacity == 0 ? 0 : lists(problem) * (capacity + 1);
  }

  /// Returns whether the list fits.
  OPWRIGHT_HOST_DEVICE bool fill(const Problem& problem, const Box& box, int list) const {
    const bool is_row = list < problem.bin_rows;
    const AxisSampler sampler = is_row ? box.rows(problem) : box.columns(problem);
    Tap* head = entries + list * (capacity + 1);
    head->pixel = sampler.merge(is_row ? list : list - problem.bin_rows, head + 1, capacity);
    return head->pixel >= 0;
  }

  OPWRIGHT_HOST_DEVICE int length(int list) const { return entries[list * (capacity + 1)].pixel; }
  OPWRIGHT_HOST_DEVICE const Tap* taps(int list) const {
    return entries + list * (capacity + 1) + 1;
  }

  /// Each list starts with an entry that holds its length.
  Tap* entries;
  int capacity;
};

}  // namespace roi_align_op
