#pragma once

#include <cstdint>

#include <opwright/sdk/cpu/pieces.hpp>
#include <opwright/sdk/cpu/stores.hpp>

#include "problem.hpp"

namespace gather_scatter_op {

/// What decides the bits of a sum, `tile_bits` and `span`, does not depend on the threads.
struct Policy {
  /// With one tile there is nothing to bucket.
  bool is_direct() const { return tiles == 1; }

  int workers;
  /// A tile has 2 to this power rows, or else all of them.
  int tile_bits;
  std::int64_t tile_rows;
  std::int64_t tiles;
  /// A tile with at least twice this many edges is cut into shares of this many or more.
  std::int64_t span;
  /// Of the edges, for bucketing them.
  cpu::Pieces chunks;
  cpu::Stores stores;
};

/// For rows that are not empty.
Policy choose_policy(const Problem& problem, const Target& target);

}  // namespace gather_scatter_op
