// How a GPU's threads divide a portable kernel's rows.
#pragma once

#include <array>
#include <span>

#include "opwright/sdk/cuda/divisor.hpp"
#include "opwright/sdk/cuda/launch.hpp"
#include "opwright/sdk/portable/rows.hpp"

namespace opwright::portable {

/// A *pack* is what a thread computes at a time. It is one vector of 16 bytes where the tensors
/// allow that, and otherwise this many elements, each beside those of the neighbouring threads.
inline constexpr int kScatteredLanes = 8;
/// The packs that a thread loads before it uses any. Those of the first input stay in its registers
/// between reductions, if the row has no more.
OPWRIGHT_HOST_DEVICE constexpr int held_packs(bool has_vectors, bool reduces) {
  return (has_vectors ? 2 : 1) * (reduces ? 2 : 1);
}

inline constexpr int kMostRowThreads = 1024;
inline constexpr int kMapThreads = 128;

struct Grid {
  gpu::LaunchShape shape;
  std::int64_t length;
  std::int64_t row_count;
  gpu::Divisor64 row_threads;
  /// With reductions, `threadIdx.x >> row_shift` is a thread's row within its block.
  int row_shift;
  int block_rows;
  int rank;
  std::array<gpu::Divisor64, kRowAxes> extents;
  /// A bit for each operand, the output's lowest, whose rows are dense and aligned to 16 bytes.
  unsigned aligned;
  /// Those of them that have the output's type.
  unsigned packed;
  /// With reductions, the rows are then whole vectors.
  bool has_vectors;
  /// The lanes of a warp have neighbouring rows, and the warps of a block share those rows.
  bool is_across_rows;
};

Grid grid_of(const Rows& rows, std::span<const Operand> operands, bool reduces,
             const gpu::Properties& gpu);

/// The GPU that is current.
const gpu::Properties& current_gpu();

}  // namespace opwright::portable
