#pragma once

#include "ops/scatter_elements/cuda/region.cuh"

namespace opwright::scatter_elements_op {

/// Applies updates to the global cells with atomics.
template <typename R>
__global__ void __launch_bounds__(kThreads) spread(const __grid_constant__ SpreadParams params) {
  using T = typename R::Element;
  using Cell = typename R::Cell;
  const Layout& layout = params.layout;
  gpu::await_previous_kernel();
  if (params.any_left_over && *params.any_left_over == 0) return;

  for (std::int64_t number = blockIdx.x; number < params.regions.count; number += gridDim.x) {
    const Region region(params.regions, number);
    const std::int64_t first =
        (region.first_outer + region.lane.outer) * layout.targets * layout.data_inner +
        region.column;
    UpdateReader<R, std::int64_t> updates(params.pointers, layout, params.regions, region);
    updates.load(params.is_left_over);
    const Window<std::int64_t> window{0, layout.targets, first, layout.data_inner};
    updates.drain(params.is_left_over, window, [&](std::int64_t at, Cell value) {
      Cell* cell = static_cast<Cell*>(params.pointers.cells) + at;
      if (std::is_same_v<Cell, T> || params.pass == Pass::apply) {
        R::apply(cell, value);
      } else if (params.pass == Pass::lift) {
        *cell = R::lift(static_cast<const T*>(params.pointers.data)[at]);
      } else {
        static_cast<T*>(params.pointers.output)[at] = R::finish(*cell);
      }
    });
  }
}

}  // namespace opwright::scatter_elements_op
