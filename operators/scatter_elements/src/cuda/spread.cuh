#pragma once

#include "cuda/hot_lines.cuh"
#include "cuda/region.cuh"

namespace scatter_elements_op {

/// Applies updates to the global cells with atomics. Int holds a cell's number.
template <typename R, typename Int>
__global__ void __launch_bounds__(kThreads, kSpreadBlocks)
    spread(const __grid_constant__ SpreadParams params) {
  using T = typename R::Element;
  using Cell = typename R::Cell;
  __shared__ HotLines<R, Int> hot;
  const Layout& layout = params.layout;
  auto* cells = static_cast<Cell*>(params.pointers.cells);
  const Pass pass = std::is_same_v<Cell, T> ? Pass::apply : params.pass;
  hot.clear();
  __syncthreads();
  gpu::await_previous_kernel();
  if (params.left_over && *params.left_over == kNoRow) return;

  const auto apply = [&](Int at, Cell value) {
    if (pass == Pass::apply) {
      R::apply(cells + at, value);
    } else if (pass == Pass::lift) {
      cells[at] = R::lift(static_cast<const T*>(params.pointers.data)[at]);
    } else {
      static_cast<T*>(params.pointers.output)[at] = R::finish(cells[at]);
    }
  };
  const auto use = [&](auto& batch) {
    // Equal stores merge by themselves.
    if (!kReplaces<R> && batch.repeats() >= R::kGlobalRepeatsThatQueue) batch.combine_repeats();
    if (!params.is_in_order && batch.has(0) && hot.sample(batch.cells[0])) {
      batch.take([&](Int at, Cell value) { return hot.apply(at, value); });
    }
    batch.for_each(apply);
  };
  for (std::int64_t number = blockIdx.x; number < params.regions.count; number += gridDim.x) {
    const Region region(params.regions, number);
    const std::int64_t first =
        (region.first_outer + region.lane.outer) * layout.targets * layout.data_inner +
        region.column;
    UpdateReader<R, Int, true> updates(params.pointers, layout, params.regions, region);
    updates.load(params.is_left_over);
    updates.drain(params.is_left_over, {0, Int(layout.targets), Int(first), Int(layout.data_inner)},
                  use);
  }
  __syncthreads();
  hot.flush(apply);
}

}  // namespace scatter_elements_op
