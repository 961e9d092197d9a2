// How a GPU's threads divide a portable kernel's rows.
#pragma once

#include <array>
#include <span>

#include "opwright/sdk/cuda/divisor.hpp"
#include "opwright/sdk/cuda/launch.hpp"
#include "opwright/sdk/portable/rows.hpp"

namespace opwright::portable {

/// A *pack* is the elements of a row that a thread computes at a time.
enum class Packing : std::uint8_t {
  /// 16 bytes in one access, where the rows are dense and aligned.
  vectors,
  /// The same, where the inputs of a 16-bit output are only dense.
  shifted,
  /// Every 32nd element of a warp's strip, where the rows are only dense.
  strips,
  /// Elements as far apart as the row has threads, in any types and strides.
  scattered,
};

/// The elements of a pack that is not a vector.
inline constexpr int kScalarLanes = 8;
inline constexpr int kMostRowThreads = 1024;
inline constexpr int kMapThreads = 128;

/// The packs that a thread loads before it uses any. Those of the first input stay in its registers
/// between reductions, if the row has no more.
OPWRIGHT_HOST_DEVICE constexpr int held_packs(Packing packing, bool reduces) {
  if (packing <= Packing::shifted) return reduces ? 4 : 2;
  return packing == Packing::strips || reduces ? 2 : 1;
}

struct Grid {
  Packing packing;
  /// The lanes of a warp have neighbouring rows, and the warps of a block share those rows.
  bool is_across_rows;
  /// A bit for each operand, the output's lowest, whose rows are dense and aligned to 16 bytes.
  unsigned aligned;
  /// The same for those that have the output's type, and are as the packing needs them.
  unsigned packed;
  /// With reductions, `threadIdx.x >> row_shift` is a thread's row within its block.
  int row_shift;
  int block_rows;
  int rank;
  std::int64_t length;
  std::int64_t row_count;
  gpu::Divisor64 row_threads;
  std::array<gpu::Divisor64, kRowAxes> extents;
  gpu::LaunchShape shape;
};

Grid grid_of(const Rows& rows, std::span<const Operand> operands, bool reduces,
             const gpu::Properties& gpu);

/// The GPU that is current.
const gpu::Properties& current_gpu();

}  // namespace opwright::portable
