// Reading the edges of a call, and bucketing them by the tile of the output that they go to.
#pragma once

#include <cstdint>
#include <span>

#include <opwright/sdk/cpu/pieces.hpp>

#include "problem.hpp"

namespace gather_scatter_op {

/// An edge whose indices are both in range.
struct Edge {
  int source;
  /// Its target, counted from the start of its tile.
  int row;
  union {
    /// With one head, or 1 with none. Looking it up later would miss the cache.
    float weight;
    /// Its position in the call, with several heads.
    int number;
  };
};

/// The indices and weights of one run. Each function skips the edges with an index out of range.
struct EdgeList {
  /// Adds each edge to the count of its tile.
  void count(cpu::Range range, int* counts) const;
  /// Writes each edge at the cursor of its tile, and moves that on.
  void place(cpu::Range range, int* cursors, Edge* edges) const;
  /// Writes them in order, and returns those written.
  std::span<const Edge> read(cpu::Range range, Edge* edges) const;
  /// Throws an error that gives the first index out of range.
  [[noreturn]] void refuse() const;

  const Problem& problem;
  const Pointers& pointers;
  /// A tile has 2 to this power rows.
  int tile_bits;
};

}  // namespace gather_scatter_op
