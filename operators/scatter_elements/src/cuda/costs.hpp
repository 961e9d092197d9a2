#pragma once

#include <opwright/sdk/costs.hpp>

namespace scatter_elements_op {

/// The constants of `estimate_ns`. Times are in nanoseconds, and rates for one multiprocessor.
struct Costs {
  double launch;
  double byte;
  /// How many atomics an update takes, for these two reductions.
  double mul_tries;
  double mean_tries;

  double tile;
  double tile_update;
  double tile_cell;
  /// The same for one thread, which waits for its loads.
  double thread_update;
  double thread_cell;
  /// What a tile's slice of a row wastes of its cache lines, in bytes.
  double slice_waste;
  /// For each cell's worth of a sector that a thin tile leaves unused.
  double unused_cell;
  double merged_cell;
  /// One atomic after another on the same cell.
  double swap;
  /// What a sum with no private copies stands to lose, for each position, if its targets prove
  /// skewed.
  double skew;
  double most_skew;
  double global_atomic;
  double global_swap;

  double spread;
  double scattered_atomic;
  double adjacent_atomic;
  /// Each update takes this over the root of the number of cells, if that is longer.
  double contention;
  /// Sparse cells are in no cache, and are walked three times.
  double sparse_factor;
  double sparse_pass;

  double rows;
  double listed_row;
  double bucket;
  /// One row of a bucket, for a thread with nothing else to hide its latency behind.
  double gathered_row;

  /// A round that one block sorts, and any other.
  double small_sort;
  double sort;
  double sorted_byte;
};

/// The nearest table's, with memory scaled to the card.
Costs costs_for(const opwright::gpu::Card& card);

}  // namespace scatter_elements_op
