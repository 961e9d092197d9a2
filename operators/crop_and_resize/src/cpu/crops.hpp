// The two ways to make crops, in the best instruction set of this CPU. Both give the same bits.
#pragma once

#include <cstdint>

#include <opwright/sdk/cpu/pieces.hpp>
#include <opwright/sdk/cpu/stores.hpp>

#include "problem.hpp"
#include "sampling.hpp"

namespace crop_and_resize_op {

using cpu::Range;
using cpu::Stores;

/// Bounds the taps that a patch keeps on its stack.
inline constexpr int kMaxPatchSide = 256;
/// Channels that are staged together.
inline constexpr std::int64_t kStageChannels = cpu::kMaxLanes;

struct Operands {
  const void* maps;
  const float* rois;
  void* crops;
  Stores stores;
};

/// Part of one crop. Boxes are counted across images.
struct Patch {
  std::int64_t box;
  Range channels;
  Range rows;
  Range columns;
};

/// Some channels of some boxes of one image, with channels first.
struct Stage {
  Range boxes;
  Range channels;
  /// For every box, the taps of its rows and then those of its columns.
  const Tap* taps;
  /// Room for kStageChannels values of each pixel of the image, rounded up to kMaxLanes.
  float* pixels;
};

void find_taps(const Problem& problem, const float* rois, const Patch& patch, Tap* row_taps,
               Tap* column_taps);

/// Reads the feature maps where they lie.
void crop_direct(const Problem& problem, const Operands& pointers, const Patch& patch);

/// First interleaves the channels, so that one load fetches a tap for all of them.
void crop_staged(const Problem& problem, const Operands& pointers, const Stage& stage);

}  // namespace crop_and_resize_op
