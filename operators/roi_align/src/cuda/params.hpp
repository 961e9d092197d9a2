#pragma once

#include <opwright/sdk/cuda/channels_last.hpp>

#include "problem.hpp"

namespace roi_align_op {

/// Copies the features to a workspace, with their channels last.
struct StageParams {
  const void* from;
  void* to;
  gpu::ChannelsLastCopy copy;
};

gpu::KernelFunction<StageParams> stage_kernel(DType dtype);

/// A block makes a range of the bins of one box, for `lanes` vectors of channels.
struct PoolParams {
  static constexpr int kMaxThreads = 512;

  Pointers pointers;
  Problem problem;
  Strides features;
  Strides output;
  /// That of the features again, since 32 bits make an address one instruction.
  int pixel_stride;

  /// A block's number, from the fastest coordinate. The channels come last, so that L2 holds the
  /// part of the features that is in use.
  gpu::Divisor32 bin_ranges;
  gpu::Divisor32 boxes;

  gpu::Divisor32 range_bins;
  gpu::Divisor32 lanes;
  gpu::Divisor32 bin_columns;
  int tap_capacity;

  /// Vectors that are bound for separate planes go through a tile in shared memory. There, each
  /// lane has its channels' bins in the output's order, in `lane_pitch` vectors.
  bool is_transposed;
  int tile_offset;
  int lane_pitch;
  /// Whether the tile can be stored 16 bytes at a time.
  bool stores_vectors;
};

/// `is_wide` picks vectors of 16 bytes over single elements.
gpu::KernelFunction<PoolParams> pool_kernel(DType dtype, bool is_wide);

}  // namespace roi_align_op
