#pragma once

#include <cstdint>

#include "kernels/cuda/divisor.hpp"
#include "kernels/cuda/launch.hpp"
#include "ops/crop_and_resize/problem.hpp"

namespace opwright::crop_and_resize_op {

struct Pointers {
  const void* maps;
  const float* rois;
  void* crops;
};

/// Reading the feature maps in place. A thread keeps to one column of one box, and takes some
/// of its rows: `rows_per_thread` of them, `row_step` apart, from its group's number times
/// `row_group_step`.
struct DirectParams {
  static constexpr int kThreads = 256;

  Pointers pointers;
  Problem problem;
  std::int64_t threads;
  gpu::Divisor64 crop_width;
  gpu::Divisor64 row_groups;
  /// A thread's channels are one vector if they are last, and else `channels_per_thread` planes.
  gpu::Divisor64 channel_groups;
  gpu::Divisor64 boxes;
  int channels_per_thread;
  int rows_per_thread;
  int row_step;
  int row_group_step;
};

gpu::KernelFunction<DirectParams> planar_kernel(DType dtype);
/// `is_wide` picks vectors of 16 bytes over single elements.
gpu::KernelFunction<DirectParams> interleaved_kernel(DType dtype, bool is_wide);

/// For channels first. A block lists the crop rows of its boxes that start in one band of the
/// image. Then, a few planes at a time, it stages that band in shared memory, one 16-byte *word* a
/// pixel, and makes those rows.
struct StagedParams {
  static constexpr int kMaxThreads = 512;
  /// The shared memory that a listed box takes, and that each of its crop rows does.
  static constexpr int kBoxBytes = 32;
  static constexpr int kRowBytes = 4;

  Pointers pointers;
  Problem problem;
  gpu::Divisor32 bands;
  gpu::Divisor32 box_ranges;
  gpu::Divisor32 word_ranges;
  gpu::Divisor32 crop_width;
  int band_rows;
  int boxes_per_range;
  int channels_per_range;
  int list_offset;
};

gpu::KernelFunction<StagedParams> staged_kernel(DType dtype);

}  // namespace opwright::crop_and_resize_op
