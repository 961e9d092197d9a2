#pragma once

#include <opwright/sdk/cuda/divisor.hpp>
#include <opwright/sdk/cuda/launch.hpp>

#include "problem.hpp"

namespace deformable_attention_op {

/// A *team* of neighbouring lanes makes one head of one query, a vector of channels to a lane. A
/// block has a few heads of neighbouring queries, so that L1 serves most of their samples.
struct Params {
  static constexpr int kMaxThreads = 128;
  /// How many samples a lane reads at once, and so the least size of a team.
  static constexpr int kFewInFlight = 2;
  static constexpr int kManyInFlight = 4;

  Pointers pointers;
  Problem problem;
  gpu::Divisor32 points;

  /// Base-2 logarithms of the size of a team, and of the heads in a block.
  int team_shift;
  int head_shift;
  int block_queries;

  /// A block's number, from the fastest coordinate. The image comes last.
  gpu::Divisor32 query_tiles;
  gpu::Divisor32 channel_tiles;
  gpu::Divisor32 head_tiles;
};

/// `vector_bytes` is 16, 4 or the size of an element. Only 16 goes with kManyInFlight.
gpu::KernelFunction<Params> attention_kernel(DType dtype, int vector_bytes, int in_flight);

}  // namespace deformable_attention_op
