#pragma once

#include <opwright/sdk/costs.hpp>

namespace deformable_convolution_op {

/// The constants of `estimate_us`, in microseconds.
struct Costs {
  double block;
  /// One step of the product, for each shape of tile.
  double small_step;
  double medium_step;
  /// Where a multiprocessor holds only one block.
  double lone_medium_step;
  double large_step;
  /// What working out its own footprints adds to a step.
  double untabled_step;
  /// The launch that adds the splits, and each sum in it, on the whole GPU.
  double finish;
  double partial_sum;
};

/// The nearest table's, with memory scaled to the card.
Costs costs_for(const opwright::gpu::Card& card);

}  // namespace deformable_convolution_op
