#pragma once

#include "ops/scatter_elements/cuda/convert.cuh"

namespace opwright::scatter_elements_op {

/// Each thread makes one vector of the output from the data and the rows in its bucket, with no
/// atomics. If any row was left over, it leaves cells for spread() to go on with.
template <typename R>
__global__ void __launch_bounds__(kThreads) gather(const __grid_constant__ GatherParams params) {
  using Vector = typename Cells<R>::Vector;
  constexpr int kInFlight = 4;
  const Buckets& buckets = params.buckets;
  const std::int64_t at = gpu::grid_thread();
  const auto [bucket, column] = params.row_vectors.divide(at);
  gpu::await_previous_kernel();
  if (at >= params.vectors) return;

  const auto* list = reinterpret_cast<const int4*>(buckets.rows + bucket * buckets.capacity);
  const auto* updates = static_cast<const Vector*>(params.pointers.updates) + column;
  const int count = min(buckets.counts[bucket], static_cast<unsigned>(buckets.capacity));
  const bool is_any_left_over = *buckets.any_left_over != 0;
  const Vector data = static_cast<const Vector*>(params.pointers.data)[at];
  Cells<R> cells = Cells<R>::lift(data);
#pragma unroll 1
  for (int left = count; left > 0; left -= kInFlight) {
    const int4 listed = *list++;
    const int rows[kInFlight] = {listed.x, listed.y, listed.z, listed.w};
    Vector vectors[kInFlight] = {};
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      if (k < left) vectors[k] = updates[rows[k] * params.row_vectors.value()];
    }
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      if (k >= left) break;
#pragma unroll
      for (int lane = 0; lane < Cells<R>::kLanes; ++lane) {
        cells.lanes[lane] = R::combine(cells.lanes[lane], R::lift(vectors[k].element(lane)));
      }
    }
  }
  if (is_any_left_over) {
    static_cast<Cells<R>*>(params.pointers.cells)[at] = cells;
  } else {
    static_cast<Vector*>(params.pointers.output)[at] = cells.finish();
  }
}

}  // namespace opwright::scatter_elements_op
