// The strategy whose lanes are output channels. It takes a tap at a time, with packed weights.
#pragma once

#include "cpu/tile.hpp"

namespace deformable_convolution_op::across_outputs {

/// Weights are packed in panels of this many output channels, or fewer at the end of a group.
inline constexpr int kPanelWidth = 64;
/// L1 holds this many rows of a panel.
inline constexpr int kDepth = 96;

inline Chunks chunks_of(const Problem& problem) { return {problem, problem.offset_channels()}; }

/// A group's output channels, padded to whole vectors.
inline std::int64_t padded_group_outputs(const Problem& problem) {
  return round_up(problem.group_outputs(), cpu::kMaxLanes);
}

/// Several taps of few channels go into one product, which would otherwise be too shallow.
inline int taps_at_once(const Problem& problem) {
  return problem.groups > 1 ? 1 : std::clamp(kDepth / problem.channels, 1, problem.taps());
}

/// In floats. The extra vector keeps the rows of a run in different cache sets.
inline std::int64_t sample_pitch(const Problem& problem) {
  return round_up(taps_at_once(problem) * problem.channels, cpu::kMaxLanes) + cpu::kMaxLanes;
}
inline std::int64_t sum_pitch(const Problem& problem) {
  return problem.groups * padded_group_outputs(problem) + cpu::kMaxLanes;
}

/// A tile has a row of samples and a row of sums for each site.
inline std::int64_t scratch_floats(const Problem& problem, std::int64_t sites) {
  return sites * (sample_pitch(problem) + sum_pitch(problem));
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

/// Packs some input channels of a panel.
void pack_weights(const Problem& problem, const void* weight, const Panel& panel,
                  cpu::Range channels, float* packed);

/// `pointers` has the packed weights and the staged image. The tile has every output channel.
void convolve(const Problem& problem, const Pointers& pointers, const Tile& tile);

}  // namespace deformable_convolution_op::across_outputs
