// Cuts a call into tiles. They follow from the shape alone, as does the order in which their
// moments merge, so the thread count does not change a bit.
#pragma once

#include <algorithm>

#include <opwright/sdk/cpu/pieces.hpp>

#include "cpu/tiles.hpp"

namespace group_norm_op {

using cpu::Pieces;

/// Beyond this many along the pixels, tiles grow instead, to keep the merge short.
inline constexpr std::int64_t kMaxPixelTiles = 256;
/// Bounds the moments that a task keeps on its stack.
inline constexpr std::int64_t kMaxSlabGroups = 512;

/// A slab is the tiles that between them hold some whole groups of one sample.
class Tiling {
 public:
  Tiling(const Problem& problem, std::int64_t tile_size)
      : group_channels_(problem.group_channels()) {
    if (problem.element_count() == 0) return;
    const std::int64_t max_channels =
        std::min(tile_size / (problem.channels_last ? 1 : problem.pixels), kMaxTileChannels);
    groups_ = Pieces(problem.groups, std::min(max_channels / group_channels_, kMaxSlabGroups));
    channels_ = Pieces(slab_groups() * group_channels_, max_channels);
    const std::int64_t max_pixels =
        std::max(tile_size / channels_.length(), ceil_div(problem.pixels, kMaxPixelTiles));
    pixels_ = Pieces(problem.pixels, max_pixels, cpu::kMaxLanes);
    slabs_ = problem.samples * groups_.count();
    slab_size_ = slab_groups() * problem.group_size();
  }

  std::int64_t slabs() const { return slabs_; }
  std::int64_t slab_tiles() const { return channels_.count() * pixels_.count(); }
  /// The last slab of a sample may have fewer.
  std::int64_t slab_groups() const { return groups_.length(); }
  std::int64_t slab_size() const { return slab_size_; }

  Tile tile(std::int64_t slab, std::int64_t index) const {
    const cpu::Range groups = groups_.take(slab);
    const cpu::Range pixels = pixels_.take(index);
    const cpu::Range channels = channels_[index];
    return {.sample = slab,
            .first_channel = groups.first * group_channels_ + channels.first,
            .channels = std::min(channels.count, groups.count * group_channels_),
            .first_pixel = pixels.first,
            .pixels = pixels.count,
            .groups = groups.count};
  }

 private:
  std::int64_t group_channels_;
  std::int64_t slab_size_ = 1;
  std::int64_t slabs_ = 0;
  Pieces groups_;
  Pieces channels_;
  Pieces pixels_;
};

}  // namespace group_norm_op
