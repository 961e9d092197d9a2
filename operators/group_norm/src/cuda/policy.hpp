#pragma once

#include <cstdint>
#include <limits>
#include <string>

#include "cuda/costs.hpp"
#include "cuda/params.hpp"

namespace group_norm_op {

/// How to launch the kernel. params.hpp explains the terms.
struct Policy {
  Tiling tiling;
  int vector_bytes;
  int threads;
  int slab_groups;
  int team_size;
  int teams;
  int stashed_vectors;
};

/// How many blocks the GPU is sure to hold at once.
inline int resident_blocks(int threads, const gpu::Properties& gpu) {
  return kMaxThreads / threads * gpu.multiprocessors;
}

std::string to_string(const Policy& policy);

/// `is_aligned` is whether every pointer is a multiple of 16 bytes.
Policy choose_policy(const Problem& problem, bool is_aligned, const gpu::Properties& gpu,
                     const Costs& costs, const Tunables& tunables,
                     int largest_team = std::numeric_limits<int>::max());

}  // namespace group_norm_op
