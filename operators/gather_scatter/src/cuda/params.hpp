// The parameters of GatherScatter's kernels. They list the edges by target, and each row of the
// output then pulls its messages.
#pragma once

#include <cstdint>

#include <opwright/sdk/cuda/divisor.hpp>
#include <opwright/sdk/cuda/launch.hpp>
#include <opwright/sdk/faults.hpp>

#include "problem.hpp"

namespace gather_scatter_op {

inline constexpr int kThreads = 256;
inline constexpr int kBucketThreads = 512;
inline constexpr int kBucketEdgesPerThread = 4;
/// Entries are read this many at a time, from a multiple of it.
inline constexpr int kEntryGroup = 4;
inline constexpr int kMaxLevels = 4;

/// An *entry* lists one edge: its source and, if there are weights, a second word. That has the
/// bits of its weight, or its number if there are several heads.
OPWRIGHT_HOST_DEVICE inline int entry_words(const Problem& problem) {
  return problem.heads > 0 ? 2 : 1;
}

struct Tally {
  int has_full_bucket;
  int spills;
};

/// A target's first `capacity` entries are in its bucket. The rest are a run of the *spills*.
struct Lists {
  Tally* tally;
  /// Of all the edges of each target.
  int* counts;
  int* buckets;
  int capacity;
  int* spills;
  /// Where each target's spills start, if it has any.
  int* starts;
  /// The spills are cut into *spans* of 2 to this power, whatever their targets.
  int span_bits;
  /// The target of each span's first entry.
  int* owners;
};

struct ListParams {
  Problem problem;
  Pointers pointers;
  gpu::FaultFlag bad_index_flag;
  int element_bytes;
  Lists lists;

  /// For buckets: each edge's place among its target's, or -1 if it is skipped.
  int* ranks;
  /// Whether a block adds up its own edges of a target before it goes to the count.
  bool merges_counts;

  /// For a sort: each edge's target, or the number of targets if it is skipped; and its number.
  unsigned* keys;
  unsigned* numbers;
};

/// Rows are cut into *slices* of some vectors, and all rows of one slice come before the next. That
/// lets L2 hold the part of x that is being read.
struct Slices {
  gpu::Divisor64 vectors;
  int count;
};

/// So that no thread walks all the edges of a hub, the entries at the start of a span that belong
/// to its owner are combined into a *carry*: a row of float32. Each further level does the same to
/// spans of the carries before it. A row takes what is left to it at each level.
struct Carries {
  int levels;
  float* of_level[kMaxLevels];
};

struct PullParams {
  Problem problem;
  Pointers pointers;
  Lists lists;
  Carries carries;
  Slices slices;
  gpu::Divisor32 head_size;

  /// For fold(): the carries to make.
  int level;

  /// For pull().
  gpu::Divisor32 blocks_per_slice;
  bool streams_output;
};

struct ListKernels {
  /// Ranks each edge, and lists it if its bucket has room.
  gpu::KernelFunction<ListParams> fill_buckets;
  /// These two do nothing unless a bucket is full.
  gpu::KernelFunction<ListParams> reserve_spills;
  gpu::KernelFunction<ListParams> fill_spills;
  /// These come before and after a sort, which leaves every entry in the spills.
  gpu::KernelFunction<ListParams> make_keys;
  gpu::KernelFunction<ListParams> list_sorted;
};

ListKernels list_kernels();

struct PullKernels {
  gpu::KernelFunction<PullParams> fold;
  gpu::KernelFunction<PullParams> pull;
};

/// A thread takes 16 bytes of a row, or else one element. `in_flight` is 4 or 8 messages.
PullKernels pull_kernels(const Problem& problem, bool has_vectors, int in_flight);

}  // namespace gather_scatter_op
