// Reduces one value from each of a row's threads, and gives them all the result.
#pragma once

#include "opwright/sdk/cuda/launch.cuh"
#include "opwright/sdk/portable/floats.cuh"
#include "opwright/sdk/portable/grid.hpp"
#include "opwright/sdk/portable/stages.hpp"

namespace opwright::portable {
inline namespace on_cuda {

template <Reducer kReducer>
__device__ float combine(float a, float b) {
  if constexpr (kReducer == Reducer::sum) return a + b;
  return kReducer == Reducer::max ? math::largest(a, b) : math::least(a, b);
}

/// Over each run of `width` lanes, which is a power of two.
template <Reducer kReducer>
__device__ float combine_lanes(float value, int width) {
#pragma unroll
  for (int gap = gpu::kWarpSize / 2; gap > 0; gap /= 2) {
    if (gap < width) value = combine<kReducer>(value, __shfl_xor_sync(gpu::kAllLanes, value, gap));
  }
  return value;
}

/// Over the threads of a row. Each stage has its own shared memory, so one barrier is enough.
template <Reducer kReducer, int kStage, bool kMayBeAcrossRows>
__device__ float combine_threads(float value, const Grid& grid) {
  __shared__ float partials[kMayBeAcrossRows ? kMostRowThreads : gpu::kWarpSize];
  const int threads = static_cast<int>(grid.row_threads.value());
  const int lane = threadIdx.x % gpu::kWarpSize;
  if (kMayBeAcrossRows && grid.is_across_rows) {
    partials[threadIdx.x] = value;
    __syncthreads();
    value = partials[lane];
    for (int warp = 1; warp < threads; ++warp)
      value = combine<kReducer>(value, partials[warp * gpu::kWarpSize + lane]);
    return value;
  }
  if (threads <= gpu::kWarpSize) return combine_lanes<kReducer>(value, threads);
  partials[threadIdx.x / gpu::kWarpSize] = combine_lanes<kReducer>(value, gpu::kWarpSize);
  __syncthreads();
  // A few reads at once take less time than five shuffles in turn.
  constexpr int kFewWarps = 4;
  if (threads <= kFewWarps * gpu::kWarpSize) {
    value = partials[0];
#pragma unroll
    for (int warp = 1; warp < kFewWarps; ++warp) {
      if (warp * gpu::kWarpSize < threads) value = combine<kReducer>(value, partials[warp]);
    }
    return value;
  }
  const bool has_warp = lane * gpu::kWarpSize < threads;
  return combine_lanes<kReducer>(has_warp ? partials[lane] : kIdentity<kReducer>, gpu::kWarpSize);
}

}  // namespace on_cuda
}  // namespace opwright::portable
