#pragma once

#include <opwright/sdk/cuda/channels_last.hpp>

#include "problem.hpp"

namespace deformable_convolution_op {

/// Takes a site's number apart. The sites of an image are numbered strip by strip, so that
/// neighbouring numbers make a compact patch, whose samples L1 can hold.
class SiteGrid {
 public:
  SiteGrid() = default;
  explicit SiteGrid(const Problem& problem)
      : pixels_(problem.output_pixels()),
        strip_pixels_(std::min(problem.columns.outputs, kStripWidth) * problem.rows.outputs),
        whole_strips_(problem.columns.outputs / kStripWidth),
        last_width_(problem.columns.outputs % kStripWidth) {}

  OPWRIGHT_HOST_DEVICE Site operator[](std::int64_t index) const {
    const auto [image, pixel] = pixels_.divide(index);
    const auto [strip, within] = strip_pixels_.divide(static_cast<int>(pixel));
    const auto [row, column] =
        strip < whole_strips_ ? gpu::Divisor32::Result{within / kStripWidth, within % kStripWidth}
                              : last_width_.divide(within);
    return {image, row, strip * kStripWidth + column};
  }

 private:
  static constexpr int kStripWidth = 16;

  gpu::Divisor64 pixels_;
  gpu::Divisor32 strip_pixels_;
  int whole_strips_ = 0;
  gpu::Divisor32 last_width_;
};

/// Reads every tensor in place, one element at a time. A thread makes a few channels of one site.
struct DirectParams {
  static constexpr int kThreads = 128;
  static constexpr int kOutputs = 4;

  Pointers pointers;
  Problem problem;
  SiteGrid sites;
  gpu::Divisor32 offset_channels;
  /// A block's number, from the fastest coordinate. The group comes last.
  gpu::Divisor32 site_tiles;
  gpu::Divisor32 output_tiles;
};

gpu::KernelFunction<DirectParams> direct_kernel(DType dtype);

/// The order in which the fused kernel sums over a group's taps and vectors of channels. It takes
/// up to 128 bytes of channels through every tap, so that L1 serves the taps from the same lines.
struct Depth {
  /// How many vectors make one step of the product.
  static constexpr int kStepVectors = 8;

  struct Position {
    /// Within the group. At the end of the last step, it may be past the group's last.
    int vector;
    int tap;
    int tap_row;
    int tap_column;
  };

  OPWRIGHT_HOST_DEVICE Position operator[](int index) const {
    const auto [run, tap] = taps.divide(index >> run_shift);
    const auto [row, column] = tap_columns.divide(tap);
    return {(run << run_shift) + (index & ((1 << run_shift) - 1)), tap, row, column};
  }

  int group_vectors;
  /// The base-2 logarithm of how many vectors go through the taps together.
  int run_shift;
  gpu::Divisor32 taps;
  gpu::Divisor32 tap_columns;
  int steps;
};

/// Copies the image to channels last, and the weights to (step, output channel, vector).
struct PrepareParams {
  static constexpr int kThreads = gpu::ChannelsLastCopy::kThreads;

  Pointers pointers;
  void* image;
  void* weights;
  Strides weight_strides;
  gpu::ChannelsLastCopy copy;
  Depth depth;
  gpu::Divisor64 steps;
  int out_channels;
  /// The first blocks take the weights.
  int weight_blocks;
};

gpu::KernelFunction<PrepareParams> prepare_kernel(DType dtype);

/// What one block of the fused kernel makes.
struct TileShape {
  constexpr int operand_bytes() const {
    return 2 * (outputs + sites) * Depth::kStepVectors * gpu::kVectorBytes;
  }
  /// On a multiprocessor. From 64 sums a thread on, a block needs all of its registers, and float32
  /// keeps each sum twice.
  constexpr int resident_blocks(std::size_t element_bytes) const {
    return sites * outputs * element_bytes >= 32 << 10 ? 1 : 2;
  }
  /// An odd pitch puts a site's footprints in different banks.
  constexpr int footprint_pitch() const { return sites + 1; }

  int sites;
  int outputs;
};

inline constexpr TileShape kSmallTile{64, 64};
inline constexpr TileShape kMediumTile{64, 128};
/// Only for 16-bit types, and with a table of footprints.
inline constexpr TileShape kLargeTile{128, 256};

/// A matrix product of the weights and the samples, which a block gathers straight into shared
/// memory. `pointers` has the prepared image and weights.
struct FusedParams {
  static constexpr int kThreads = 256;

  Pointers pointers;
  Problem problem;
  SiteGrid sites;
  Depth depth;
  int pixel_vectors;
  gpu::Divisor32 offset_group_vectors;
  /// How many footprints of each site a block keeps in a table. With 0, it has too many to keep,
  /// and each vector of samples works out its own.
  int table_footprints;

  /// Where there are too few tiles to fill the GPU, several blocks share the steps of each. Their
  /// sums go here, as (split, output channel, site), for `finish_kernel` to add. Otherwise null.
  float* partial_sums;
  int split_steps;

  /// A block's number, from the fastest coordinate. The sites come last.
  gpu::Divisor32 splits;
  gpu::Divisor32 output_tiles;
  gpu::Divisor32 groups;
};

gpu::KernelFunction<FusedParams> fused_kernel(DType dtype, TileShape tile, bool has_table);
/// It has a thread for each output.
gpu::KernelFunction<FusedParams> finish_kernel(DType dtype);

}  // namespace deformable_convolution_op
