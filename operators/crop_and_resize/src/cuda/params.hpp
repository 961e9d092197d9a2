#pragma once

#include <cstdint>

#include <opwright/sdk/cuda/divisor.hpp>
#include <opwright/sdk/cuda/launch.hpp>

#include "problem.hpp"

namespace crop_and_resize_op {

struct Operands {
  const void* maps;
  const float* rois;
  void* crops;
};

/// How far apart neighbouring elements of the feature maps or the crops are.
struct Strides {
  /// Of an image or a crop.
  std::int64_t whole;
  std::int64_t channel;
  std::int64_t row;
  std::int64_t column;
  /// From one of a thread's vectors of channels to its next.
  std::int64_t thread_channel;
};

/// Reading the feature maps in place. A thread keeps to one column of one box, and takes some of
/// its rows and channels.
struct DirectParams {
  static constexpr int kThreads = 256;

  Operands pointers;
  Problem problem;
  Strides maps;
  Strides crops;
  std::int64_t threads;

  /// A thread's number, from the fastest coordinate. Channels change first if they are last in
  /// memory; otherwise after the boxes, so that the planes in use stay in the caches.
  gpu::Divisor64 inner_channel_groups;
  gpu::Divisor64 columns;
  gpu::Divisor64 row_groups;
  gpu::Divisor64 boxes;
  gpu::Divisor64 outer_channel_groups;

  /// Group g starts at g times its step. The last group of channels starts no later than
  /// `last_channel`, overlapping the one before, so that all are whole.
  int channel_group_step;
  std::int64_t last_channel;
  int vectors_per_thread;
  int row_group_step;
  int row_step;
  int rows_per_thread;
};

/// `is_wide` picks one vector of 16 bytes over single elements.
gpu::KernelFunction<DirectParams> direct_kernel(DType dtype, bool is_wide, int vectors_per_thread);

/// For channels first. A block lists the crop rows of its boxes that start in one band of the
/// image. It stages that band of a few planes in shared memory, one 16-byte *word* a
/// pixel, and makes those rows.
struct StagedParams {
  static constexpr int kMaxThreads = 1024;
  /// The shared memory that a listed box takes, and that each of its crop rows does.
  static constexpr int kBoxBytes = 32;
  static constexpr int kRowBytes = 4;
  static int listed_bytes(const Problem& problem) {
    return kBoxBytes + kRowBytes * problem.crop_height;
  }

  Operands pointers;
  Problem problem;
  gpu::Divisor32 bands;
  gpu::Divisor32 box_ranges;
  gpu::Divisor32 words;
  gpu::Divisor32 crop_width;
  int band_rows;
  int boxes_per_range;
  int list_offset;
};

/// With `makes_pairs`, a thread stores two adjacent samples as one.
gpu::KernelFunction<StagedParams> staged_kernel(DType dtype, bool makes_pairs);

}  // namespace crop_and_resize_op
