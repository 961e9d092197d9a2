// The strategy whose lanes are sites. It takes all taps of a few channels at a time, which is the
// order that weights are stored in. So it needs no packing, and no group is too narrow for it.
#pragma once

#include "cpu/tile.hpp"

namespace deformable_convolution_op::across_sites {

inline constexpr int kTileSites = 64;
inline constexpr int kChunkChannels = 16;

inline Chunks chunks_of(const Problem& problem) { return {problem, kChunkChannels}; }

/// A tile has a row of sums for each output channel, and of samples for each tap of a chunk.
inline std::int64_t scratch_floats(const Problem& problem, std::int64_t outputs) {
  return (outputs + std::int64_t{kChunkChannels} * problem.taps()) * kTileSites;
}

/// Writes the weights of some output channels to their place in a linear float32 tensor.
void widen_weights(const Problem& problem, const void* weight, cpu::Range outputs, float* widened);

/// `pointers` has linear float32 weights and the staged image.
void convolve(const Problem& problem, const Pointers& pointers, const Tile& tile);

}  // namespace deformable_convolution_op::across_sites
