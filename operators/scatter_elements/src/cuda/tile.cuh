#pragma once

#include <opwright/sdk/cuda/shared_array.cuh>

#include "cuda/convert.cuh"
#include "cuda/region.cuh"

namespace scatter_elements_op {

/// A tile of cells in shared memory. As rows (outer, target) it is one unbroken range of the data.
template <typename R>
class Tile {
  using T = typename R::Element;
  using Cell = typename R::Cell;
  using Vector = typename Cells<R>::Vector;
  static constexpr int kBatch = 8;

 public:
  __device__ Tile(const Operands& pointers, const Layout& layout, const Regions& regions,
                  const Region& region)
      : columns_(regions.columns.value()), row_lanes_(regions.columns.divide(blockDim.x).quotient) {
    const auto outers =
        static_cast<int>(min(std::int64_t{regions.outers}, layout.data_outer - region.first_outer));
    const auto targets =
        static_cast<int>(min(std::int64_t{regions.targets}, layout.targets - region.first_target));
    const bool is_active = region.lane.row < row_lanes_ && region.column < layout.data_inner;
    rows_left_ = is_active ? outers * targets - region.lane.row : 0;
    const std::int64_t first_row = region.first_outer * layout.targets + region.first_target;
    first_element_ = (first_row + region.lane.row) * layout.data_inner + region.column;
    element_step_ = row_lanes_ * layout.data_inner;
    window_ = {static_cast<int>(region.first_target), targets,
               region.lane.outer * targets * columns_ + region.lane.column, columns_};

    const std::int64_t start = first_row * layout.data_inner;
    const int cells = outers * targets * columns_;
    const bool is_vectors = columns_ == layout.data_inner &&
                            (start | cells) % Cells<R>::kLanes == 0 &&
                            are_aligned(gpu::kVectorBytes, pointers.data, pointers.output) &&
                            regions.position_ranges.value() == 1;
    if (is_vectors) {
      vectors_ = cells / Cells<R>::kLanes;
      first_element_ = start;
    }
  }

  __device__ const Window<int>& window() const { return window_; }

  /// For one of this thread's column.
  __device__ std::int64_t element_of(int cell, const Layout& layout, const Region& region) const {
    const std::int64_t first_row = region.first_outer * layout.targets + region.first_target;
    return (first_row + cell / columns_) * layout.data_inner + region.column;
  }

  __device__ void load(const void* data) const {
    const T* element = static_cast<const T*>(data) + first_element_;
    if (vectors_ > 0) return load_vectors(element);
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

  __device__ void store(void* output) const {
    auto* elements = static_cast<T*>(output);
    if (vectors_ == 0)
      return for_each([&](Cell cell, std::int64_t at) { elements[at] = R::finish(cell); });
#pragma unroll 1
    for (int at = threadIdx.x; at < vectors_; at += blockDim.x) {
      const Cells<R> cells = gpu::shared_memory<Cells<R>>()[at];
      cells.finish().store(elements + first_element_ + at * Cells<R>::kLanes);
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
  __device__ void load_vectors(const T* elements) const {
    constexpr int kInFlight = 4;
#pragma unroll 1
    for (int first = threadIdx.x; first < vectors_; first += kInFlight * blockDim.x) {
      Vector loaded[kInFlight] = {};
#pragma unroll
      for (int k = 0, at = first; k < kInFlight; ++k, at += blockDim.x) {
        if (at < vectors_) loaded[k] = Vector::load_once(elements + at * Cells<R>::kLanes);
      }
#pragma unroll
      for (int k = 0, at = first; k < kInFlight; ++k, at += blockDim.x) {
        if (at < vectors_) gpu::shared_memory<Cells<R>>()[at] = Cells<R>::lift(loaded[k]);
      }
    }
  }

  /// Not 0 if the tile is whole, aligned vectors of the data, and this block has all its updates.
  int vectors_ = 0;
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
  using Cell = typename R::Cell;
  const Operands& pointers = params.pointers;
  const Region region(params.regions, blockIdx.x);
  const Tile<R> cells(pointers, params.layout, params.regions, region);
  UpdateReader<R, int, false> updates(pointers, params.layout, params.regions, region);
  auto* global = static_cast<Cell*>(pointers.cells);
  const bool is_shared = params.regions.position_ranges.value() > 1;
  gpu::await_previous_kernel();

  updates.load(nullptr);
  if (is_shared) {
    cells.for_each([](Cell& cell, std::int64_t) { cell = R::identity(); });
  } else {
    cells.load(pointers.data);
  }
  __syncthreads();
  const gpu::SharedArray<Cell> shared;
  updates.drain(nullptr, cells.window(), [&](auto& batch) {
    if constexpr (kReplaces<R>) {
      // An update that looks like no update goes straight to its global cell.
      if (is_shared)
        batch.take([&](int at, Cell value) {
          if (is_identity<R>(value)) global[cells.element_of(at, params.layout, region)] = value;
          return is_identity<R>(value);
        });
    }
    if (batch.repeats() >= R::kRepeatsThatQueue) batch.combine_repeats();
    batch.for_each([&](int at, Cell value) { R::apply(&shared[at], value); });
  });
  __syncthreads();
  if (is_shared) {
    cells.for_each([&](Cell cell, std::int64_t at) {
      if (!is_identity<R>(cell)) R::apply(global + at, cell);
    });
  } else {
    cells.store(pointers.output);
  }
}

}  // namespace scatter_elements_op
