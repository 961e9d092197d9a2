#pragma once

#include <opwright/sdk/cpu/pieces.hpp>

#include "sampling.hpp"

namespace roi_align_op {

/// A task keeps its TapTable on the stack.
inline constexpr int kTableBytes = 32 << 10;

/// Some channels of one box.
struct Task {
  std::int64_t box;
  cpu::Range channels;
  int tap_capacity;
};

/// `features` are the strides of `pointers.x`.
void pool_box(const Problem& problem, const Pointers& pointers, const Strides& features,
              const Task& task);

/// Copies some pixels of one image of planar features to channels last.
void stage_pixels(const Problem& problem, const void* features, std::int64_t image,
                  cpu::Range pixels, void* staged);

}  // namespace roi_align_op
