#pragma once

#include "cuda/reducer.cuh"

namespace scatter_elements_op {

/// Some of a thread's updates, in order of position. Int holds a cell's number.
template <typename R, typename Int>
struct Batch {
  using Cell = typename R::Cell;
  static constexpr int kSize = sizeof(Cell) > 4 ? 4 : 8;
  static constexpr Int kNoCell = -1;

  __device__ bool has(int k) const { return cells[k] != kNoCell; }

  template <typename Use>
  __device__ void for_each(Use use) const {
#pragma unroll
    for (int k = 0; k < kSize; ++k) {
      if (has(k)) use(cells[k], values[k]);
    }
  }

  /// Drops the updates that `use(cell, value)` returns true for.
  template <typename Use>
  __device__ void take(Use use) {
#pragma unroll
    for (int k = 0; k < kSize; ++k) {
      if (has(k) && use(cells[k], values[k])) cells[k] = kNoCell;
    }
  }

  /// In how many lanes the first update has the same cell as the next position. Whole warps call
  /// it.
  __device__ int repeats() const {
    const Int next = cell_below(cells[0], cells[1]);
    return __popc(__ballot_sync(gpu::kAllLanes, has(0) && cells[0] == next));
  }

  /// First along the batch, and then between the lanes. Whole warps call it.
  __device__ void combine_repeats() {
#pragma unroll
    for (int k = kSize - 1; k > 0; --k) {
      if (cells[k] != cells[k - 1]) continue;
      values[k - 1] = R::combine(values[k - 1], values[k]);
      cells[k] = kNoCell;
    }
    if (columns >= gpu::kWarpSize) return;
    if constexpr (kReplaces<R>) {
#pragma unroll
      for (Int& cell : cells) {
        if (cell == cell_below(cell, kNoCell)) cell = kNoCell;
      }
    } else {
#pragma unroll
      for (int k = 0; k < kSize; ++k) combine_lanes(cells[k], values[k]);
    }
  }

  /// The `cell` of the lane that has the next position of this column, if the warp has that lane.
  __device__ Int cell_below(Int cell, Int otherwise) const {
    const Int below = __shfl_down_sync(gpu::kAllLanes, cell, columns);
    return threadIdx.x % gpu::kWarpSize + columns < gpu::kWarpSize ? below : otherwise;
  }

  /// A tournament among the lanes that have the same cell, which the first of them is left with.
  __device__ static void combine_lanes(Int& cell, Cell& value) {
    const unsigned lane = threadIdx.x % gpu::kWarpSize;
    const unsigned peers = __match_any_sync(gpu::kAllLanes, cell);
    unsigned rank = __popc(peers & ((1U << lane) - 1));
    unsigned later = cell == kNoCell ? 0 : peers & ~1U << lane;
    if (rank > 0) cell = kNoCell;
#pragma unroll 1
    for (; __any_sync(gpu::kAllLanes, later != 0); rank /= 2) {
      const Cell other = gpu::shuffle(value, __ffs(static_cast<int>(later)) - 1);
      if (later != 0) value = R::combine(value, other);
      later &= __ballot_sync(gpu::kAllLanes, rank % 2 == 0);
    }
  }

  /// Lanes that are this far apart have neighbouring positions of one column.
  int columns;
  Int cells[kSize];
  Cell values[kSize];
};

}  // namespace scatter_elements_op
