#pragma once

#include <opwright/sdk/cuda/divisor.hpp>
#include <opwright/sdk/cuda/launch.hpp>

#include "candidates.hpp"

namespace nms_op {

/// Lists the keys of the scores that pass, in any order. A block takes part of one image.
struct FilterParams {
  static constexpr int kThreads = 256;
  static constexpr int kThreadVectors = 4;

  const void* scores;
  /// An image has room for a key for each of its scores.
  Key* keys;
  /// For each image, and zero at first.
  int* counts;
  Problem problem;
  gpu::Divisor32 image_blocks;
  gpu::Divisor32 classes;
};

gpu::KernelFunction<FilterParams> filter_kernel(DType dtype);

/// What is remembered of a box that is kept, beside its extent.
struct alignas(8) Label {
  int group;
  int index;
};

/// A block takes one image's candidates in order, a batch at a time, until its output is full.
struct SelectParams {
  static constexpr int kThreads = 1024;
  static constexpr int kMaxBatch = 512;
  static constexpr int kMostSharedBoxes = 1024;

  Pointers pointers;
  Key* keys;
  const int* counts;
  /// For those of every image's kept boxes that come after the first `shared_boxes`.
  Box* extents;
  Label* labels;
  Problem problem;
  int batch;
  int shared_boxes;
};

gpu::KernelFunction<SelectParams> select_kernel(DType dtype);

}  // namespace nms_op
