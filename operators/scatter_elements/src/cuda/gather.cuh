#pragma once

#include "cuda/convert.cuh"
#include "cuda/reducer.cuh"

namespace scatter_elements_op {

/// Whether rows that were left over may go to a bucket with this count.
__device__ inline bool is_open(const Buckets& buckets, unsigned left_over, unsigned count) {
  return left_over == kOfAnyCells || (left_over == kOfAFullBucket && count >= buckets.capacity);
}

/// Each thread makes one vector of the output from the data and the rows in its bucket, with no
/// atomics. For an open bucket, it leaves cells for spread() to go on with.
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
  const unsigned left_over = *buckets.left_over;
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
        cells.lanes[lane] =
            R::combine(cells.lanes[lane], lift_update<R>(vectors[k].element(lane), rows[k]));
      }
    }
  }
  if (is_open(buckets, left_over, count)) {
    static_cast<Cells<R>*>(params.pointers.cells)[at] = cells;
  } else {
    static_cast<Vector*>(params.pointers.output)[at] = cells.finish();
  }
}

/// Finishes the cells that gather() left.
template <typename R>
__global__ void __launch_bounds__(kThreads)
    finish_gather(const __grid_constant__ GatherParams params) {
  const Buckets& buckets = params.buckets;
  const auto finish = [&](std::int64_t at) {
    const Cells<R> cells = static_cast<const Cells<R>*>(params.pointers.cells)[at];
    static_cast<typename Cells<R>::Vector*>(params.pointers.output)[at] = cells.finish();
  };
  gpu::await_previous_kernel();
  const unsigned left_over = *buckets.left_over;
  if (left_over == kOfAnyCells) {
    for (std::int64_t at = gpu::grid_thread(); at < params.vectors; at += gpu::grid_threads())
      finish(at);
  }
  if (left_over != kOfAFullBucket) return;

  // Full buckets are few and often neighbours, so each goes to another block.
  const std::int64_t width = params.row_vectors.value();
  const std::int64_t count = params.row_vectors.divide(params.vectors).quotient;
  const int lane = threadIdx.x % gpu::kWarpSize;
  for (std::int64_t first = 0; first < count; first += gpu::grid_threads()) {
    const std::int64_t own = first + std::int64_t{threadIdx.x} * gridDim.x + blockIdx.x;
    const bool has_cells = own < count && is_open(buckets, left_over, buckets.counts[own]);
    for (unsigned open = __ballot_sync(gpu::kAllLanes, has_cells); open != 0; open &= open - 1) {
      const std::int64_t bucket = gpu::shuffle(own, __ffs(static_cast<int>(open)) - 1);
      for (std::int64_t at = lane; at < width; at += gpu::kWarpSize) finish(bucket * width + at);
    }
  }
}

}  // namespace scatter_elements_op
