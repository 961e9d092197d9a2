// The two passes of group norm over one tile, in the best instruction set of this CPU.
#pragma once

#include <cstdint>

#include <opwright/sdk/cpu/stores.hpp>

#include "activation.hpp"
#include "moments.hpp"
#include "problem.hpp"

namespace group_norm_op {

/// Bounds the tables that a pass keeps on its stack.
inline constexpr std::int64_t kMaxTileChannels = 2048;

/// Part of one sample: whole groups, or some channels of one group. With channels first, a tile of
/// several channels has all their pixels.
struct Tile {
  std::int64_t sample;
  std::int64_t first_channel;
  std::int64_t channels;
  std::int64_t first_pixel;
  std::int64_t pixels;
  std::int64_t groups;
};

/// Merges the tile into the moments of each of its groups. With a skip it first writes S, to Y if
/// S is not asked for.
void measure(const Problem& problem, const Pointers& pointers, const Tile& tile, Moments* moments);

/// Writes the tile of Y, given the moments of the whole of each group.
void normalise(const Problem& problem, const Pointers& pointers, const Tile& tile,
               const Moments* moments, const Activation& activation, cpu::Stores stores);

}  // namespace group_norm_op
