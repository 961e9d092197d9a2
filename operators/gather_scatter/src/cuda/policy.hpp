#pragma once

#include <string>
#include <vector>

#include "cuda/params.hpp"

namespace gather_scatter_op {

struct Policy {
  /// Whether a stable sort lists the edges, which makes the bits repeat. There are then no buckets.
  bool sorts;
  int capacity;
  bool merges_counts;
  int span_bits;
  std::int64_t slice_bytes;
  int threads;
  int in_flight;
  bool streams_output;
};

std::string to_string(const Policy& policy);

/// For rows that are not empty.
Policy choose_policy(const Problem& problem, const gpu::Properties& gpu, const Tunables& tunables);

/// The default, and then each of its choices made otherwise.
std::vector<Tunables> candidate_tunables(const Problem& problem);

}  // namespace gather_scatter_op
