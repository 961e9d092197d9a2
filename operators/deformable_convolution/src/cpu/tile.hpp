// What the two strategies share. Each makes a tile of sites as the product of its samples and the
// weights, and they differ in which of the two fills the lanes of a vector.
#pragma once

#include <opwright/sdk/cpu/pieces.hpp>

#include "problem.hpp"

namespace deformable_convolution_op {

/// The most rows of a product that its innermost loop makes at once.
inline constexpr int kRowRun = 6;
inline constexpr int kMostTileSites = 16 * kRowRun;

/// Some output channels at some sites of one image.
struct Tile {
  std::int64_t image;
  cpu::Range pixels;
  cpu::Range outputs;
  /// The worker's own memory.
  float* scratch;
};

/// The runs of input channels that are gathered together. None straddles two deformable groups.
class Chunks {
 public:
  Chunks(const Problem& problem, std::int64_t most_channels)
      : offset_channels_(problem.offset_channels()),
        pieces_(offset_channels_, most_channels, std::min(most_channels, cpu::kMaxLanes)),
        count_(problem.offset_groups * pieces_.count()) {}

  std::int64_t count() const { return count_; }
  std::int64_t length() const { return pieces_.length(); }
  cpu::Range operator[](std::int64_t index) const {
    const cpu::Range piece = pieces_.take(index);
    return {index * offset_channels_ + piece.first, piece.count};
  }

 private:
  std::int64_t offset_channels_;
  cpu::Pieces pieces_;
  std::int64_t count_;
};

}  // namespace deformable_convolution_op
