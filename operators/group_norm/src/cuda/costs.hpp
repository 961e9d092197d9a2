#pragma once

#include <opwright/sdk/costs.hpp>

namespace group_norm_op {

/// The constants of `estimate_us`. Times are in microseconds, and rates for one multiprocessor.
struct Costs {
  double memory_byte;
  /// The part of a second read that is free, if L2 holds it.
  double cached_part;
  /// What thin slices of memory waste of their cache lines, by rows or by columns.
  double thin_row;
  double thin_column;
  double thin_column_squared;
  /// The rest of a line is no use to a slab of a later round.
  double later_round_factor;

  double vector;
  /// What a vector costs whatever its width, in lanes.
  double vector_overhead;
  double skip_factor;
  /// Each vector also has a fixed latency, which costs as much as this many more resident threads.
  double latency_threads;
  double streamed_batch;

  double slab;
  double resident_thread;
  double block_thread;
  double merged_entry;
  double exchange;
  double peer;
  double record;

  /// The parts that memory does not hide: of a lone block's time, and of a team's work.
  double exposed_alone;
  double exposed_work;
  /// The part of a wait that another block on the multiprocessor does not hide.
  double exposed_wait;
};

/// The nearest table's, with memory scaled to the card.
Costs costs_for(const opwright::gpu::Card& card);

}  // namespace group_norm_op
