// The convolution as matrix products: for each tap, a tile of sites' samples times its weights.
#pragma once

#include <opwright/sdk/cpu/pieces.hpp>

#include "problem.hpp"

namespace deformable_convolution_op {

/// How many sites the innermost loop makes at once.
inline constexpr int kSiteRun = 6;
inline constexpr int kMostTileSites = 16 * kSiteRun;
/// Weights are packed in panels of this many output channels, or fewer at the end of a group.
inline constexpr int kPanelWidth = 64;

/// A group's output channels, padded to whole vectors.
inline std::int64_t padded_group_outputs(const Problem& problem) {
  return round_up(problem.group_outputs(), cpu::kMaxLanes);
}

/// In floats. The extra vector keeps the rows of a run in different cache sets.
inline std::int64_t sample_pitch(const Problem& problem) {
  return round_up(problem.channels, cpu::kMaxLanes) + cpu::kMaxLanes;
}
inline std::int64_t sum_pitch(const Problem& problem) {
  return problem.groups * padded_group_outputs(problem) + cpu::kMaxLanes;
}

/// Some output channels of one group.
struct Panel {
  /// Where it starts among the packed weights. It is (tap, channel, `width()`) there.
  std::int64_t offset(const Problem& problem) const {
    return column(problem) * problem.taps() * problem.group_channels();
  }
  /// Where it starts in a row of sums.
  std::int64_t column(const Problem& problem) const {
    return group * padded_group_outputs(problem) + outputs.first;
  }
  std::int64_t width() const { return round_up(outputs.count, cpu::kMaxLanes); }

  std::int64_t group;
  cpu::Range outputs;
};

inline std::int64_t group_panels(const Problem& problem) {
  return ceil_div(problem.group_outputs(), kPanelWidth);
}
inline Panel panel_of(const Problem& problem, std::int64_t group, std::int64_t index) {
  const std::int64_t first = index * kPanelWidth;
  return {group, {first, std::min<std::int64_t>(kPanelWidth, problem.group_outputs() - first)}};
}

/// Some sites of one image, and the worker's own memory, which has whole runs of rows.
struct Tile {
  std::int64_t image;
  cpu::Range pixels;
  float* samples;
  float* sums;
};

/// Packs some input channels of a panel.
void pack_weights(const Problem& problem, const void* weight, const Panel& panel,
                  cpu::Range channels, float* packed);

/// Copies some pixels of one planar image to channels last.
void stage_pixels(const Problem& problem, const void* x, std::int64_t image, cpu::Range pixels,
                  void* staged);

/// `pointers` has the packed weights, and an image whose channels are last.
void convolve_tile(const Problem& problem, const Pointers& pointers, const Tile& tile);

}  // namespace deformable_convolution_op
