#pragma once

#include "cuda/policy.hpp"

namespace group_norm_op {

/// The sizes that follow from a policy.
struct Geometry {
  Geometry(const Problem& problem, const Policy& policy);

  int lanes;
  int columns;
  int rows;
  std::int64_t slabs_per_sample;
  std::int64_t slabs;
  std::int64_t positions;
  std::int64_t share;
  /// Of a thread that has the most.
  std::int64_t vectors;
  /// How many of those are not held.
  std::int64_t spare_vectors;
  std::int64_t streamed_batches;
  std::int64_t staged_channels;

  /// In shared memory.
  std::int64_t statistics_offset;
  std::int64_t affine_offset;
  std::int64_t stash_offset;
};

/// All but the pointers and the mailbox.
Params params_of(const Problem& problem, const Policy& policy);

gpu::LaunchShape shape_of(const Problem& problem, const Policy& policy);

}  // namespace group_norm_op
