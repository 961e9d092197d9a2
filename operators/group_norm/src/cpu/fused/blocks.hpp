// Writes one block of Y, in the best instruction set of this CPU.
#pragma once

#include <opwright/sdk/cpu/pieces.hpp>
#include <opwright/sdk/cpu/stores.hpp>

#include "fused/normaliser.hpp"

namespace fused_norm_op {

/// Bounds the buffers that a block keeps on its stack.
inline constexpr std::int64_t kMaxBlockPixels = 1024;

/// Neighbours along the innermost axis, whose sources are neighbours of one kind.
struct Block {
  std::int64_t sample;
  Coordinates at;
  Source source;
  std::int64_t pixels;
  /// Of Y. They are all of them, unless it is a group norm with channels first.
  cpu::Range channels;
};

/// A group norm takes X as it is, so its caller has added any skip. A norm over channels adds its
/// own, in `scratch`, which has room for the block's elements.
void write_block(const Problem& problem, const Pointers& pointers, const Table& table,
                 const Block& block, void* scratch, cpu::Stores stores);

}  // namespace fused_norm_op
