#pragma once

#include "ops/scatter_elements/cuda/region.cuh"

namespace opwright::scatter_elements_op {

/// A tile of cells in shared memory. As rows (outer, target) it is one unbroken range of the data.
template <typename R>
class Tile {
  using T = typename R::Element;
  using Cell = typename R::Cell;
  static constexpr int kBatch = 8;

 public:
  __device__ Tile(const Layout& layout, const Regions& regions, const Region& region)
      : columns_(regions.columns.value()), row_lanes_(regions.columns.divide(blockDim.x).quotient) {
    const auto outers =
        static_cast<int>(min(std::int64_t{regions.outers}, layout.data_outer - region.first_outer));
    const auto targets =
        static_cast<int>(min(std::int64_t{regions.targets}, layout.targets - region.first_target));
    const bool is_active = region.lane.row < row_lanes_ && region.column < layout.data_inner;
    rows_left_ = is_active ? outers * targets - region.lane.row : 0;
    first_element_ = (region.first_outer * layout.targets + region.first_target + region.lane.row) *
                         layout.data_inner +
                     region.column;
    element_step_ = row_lanes_ * layout.data_inner;
    window_ = {static_cast<int>(region.first_target), targets,
               region.lane.outer * targets * columns_ + region.lane.column, columns_};
  }

  __device__ const Window<int>& window() const { return window_; }

  __device__ void load(const void* data) const {
    const T* element = static_cast<const T*>(data) + first_element_;
    Cell* cell = gpu::shared_memory<Cell>() + threadIdx.x;
    for (int left = rows_left_; left > 0; left -= kBatch * row_lanes_) {
      gpu::Vector<T, 1> values[kBatch] = {};
#pragma unroll
      for (int k = 0; k < kBatch; ++k, element = gpu::advanced(element, element_step_)) {
        if (k * row_lanes_ < left) values[k] = gpu::Vector<T, 1>::load(element);
      }
#pragma unroll
      for (int k = 0; k < kBatch; ++k, cell += row_lanes_ * columns_) {
        if (k * row_lanes_ < left) *cell = R::lift(values[k].element(0));
      }
    }
  }

  /// Calls `body(cell, element)` for this thread's part of the tile.
  template <typename Body>
  __device__ void for_each(Body body) const {
    std::int64_t element = first_element_;
    Cell* cell = gpu::shared_memory<Cell>() + threadIdx.x;
#pragma unroll 2
    for (int left = rows_left_; left > 0; left -= row_lanes_) {
      body(*cell, element);
      element += element_step_;
      cell += row_lanes_ * columns_;
    }
  }

 private:
  int columns_;
  int row_lanes_;
  int rows_left_;
  std::int64_t first_element_;
  std::int64_t element_step_;
  Window<int> window_;
};

/// Applies a region's updates to a tile. A block that has all of the tile's updates takes it from
/// the data to the output; blocks that share them start from nothing, and add to the global cells.
template <typename R>
__global__ void __launch_bounds__(kMaxTileThreads) tile(const __grid_constant__ TileParams params) {
  using T = typename R::Element;
  using Cell = typename R::Cell;
  const Pointers& pointers = params.pointers;
  const Region region(params.regions, blockIdx.x);
  const Tile<R> cells(params.layout, params.regions, region);
  UpdateReader<R, int> updates(pointers, params.layout, params.regions, region);
  const bool is_shared = params.regions.position_ranges.value() > 1;
  gpu::await_previous_kernel();

  updates.load(nullptr);
  if (!is_shared) {
    cells.load(pointers.data);
  } else if constexpr (kIsAtomic<R>) {
    cells.for_each([](Cell& cell, std::int64_t) { cell = R::identity(); });
  }
  __syncthreads();
  updates.drain(nullptr, cells.window(),
                [](int at, Cell value) { R::apply(gpu::shared_memory<Cell>() + at, value); });
  __syncthreads();
  if (!is_shared) {
    cells.for_each([&](Cell cell, std::int64_t at) {
      static_cast<T*>(pointers.output)[at] = R::finish(cell);
    });
  } else if constexpr (kIsAtomic<R>) {
    cells.for_each([&](Cell cell, std::int64_t at) {
      if (!is_identity<R>(cell)) R::apply(static_cast<Cell*>(pointers.cells) + at, cell);
    });
  }
}

}  // namespace opwright::scatter_elements_op
