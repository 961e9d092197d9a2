#pragma once

#include <cstdint>
#include <string>

#include "ops/group_norm/cuda/params.hpp"

namespace opwright::group_norm_op {

/// How to launch the kernel. params.hpp explains the terms.
struct Policy {
  Tiling tiling;
  int vector_bytes;
  int threads;
  int slab_groups;
  int team_size;
  int teams;
  int stashed_batches;
};

std::string to_string(const Policy& policy);

/// `is_aligned` is whether every pointer is a multiple of 16 bytes.
Policy choose_policy(const Problem& problem, bool is_aligned, const gpu::Properties& gpu,
                     const Tunables& tunables);

/// What follows from a policy: all of the kernel's parameters but its pointers, and its grid.
struct Geometry {
  Params params;
  gpu::LaunchShape shape;
};

/// The shared memory that stashing one batch takes.
int batch_bytes(const Problem& problem, const Policy& policy);

Geometry geometry_of(const Problem& problem, const Policy& policy);

}  // namespace opwright::group_norm_op
