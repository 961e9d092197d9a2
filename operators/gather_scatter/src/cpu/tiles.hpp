// The steps over one tile of the output, in the best instruction set of this CPU.
#pragma once

#include <span>

#include <opwright/sdk/cpu/stores.hpp>

#include "cpu/edges.hpp"

namespace gather_scatter_op {

/// Some whole rows of the output, while they accumulate.
struct Tile {
  cpu::Range rows;
  float* totals;
  /// Of each row's edges. They are kept only if the result depends on them.
  int* counts;
};

inline bool needs_counts(const Problem& problem) {
  return problem.reduction == Reduction::mean || !problem.includes_self;
}

struct TileSteps {
  /// Sets the totals to the data, or else to what leaves any value unchanged.
  void (*start)(const Problem& problem, const Pointers& pointers, const Tile& tile, bool with_data);
  /// Combines the messages of these edges with the totals, in order.
  void (*add)(const Problem& problem, const Pointers& pointers, const Tile& tile,
              std::span<const Edge> edges);
  /// Combines the totals with those of later edges.
  void (*merge)(const Problem& problem, const Tile& tile, const Tile& later);
  /// Rounds the totals into the output.
  void (*finish)(const Problem& problem, const Pointers& pointers, const Tile& tile,
                 cpu::Stores stores);
};

TileSteps tile_steps(const Problem& problem);

}  // namespace gather_scatter_op
