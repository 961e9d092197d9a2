#pragma once

#include <opwright/sdk/cuda/launch.cuh>

namespace nms_op {

/// The sum of `value` over this lane and those before it. The whole warp calls it.
__device__ inline int warp_prefix_sum(int value) {
#pragma unroll
  for (int distance = 1; distance < opwright::gpu::kWarpSize; distance *= 2) {
    const int before = __shfl_up_sync(opwright::gpu::kAllLanes, value, distance);
    if (threadIdx.x % opwright::gpu::kWarpSize >= distance) value += before;
  }
  return value;
}

/// Takes `count` places for this lane from the end of a list, with one atomic addition for the
/// warp, and returns the first. The whole warp calls it.
__device__ inline int reserve(int* length, int count) {
  constexpr int kLast = opwright::gpu::kWarpSize - 1;
  if (!__any_sync(opwright::gpu::kAllLanes, count > 0)) return 0;
  const int end = warp_prefix_sum(count);
  const int start = threadIdx.x % opwright::gpu::kWarpSize == kLast ? atomicAdd(length, end) : 0;
  return __shfl_sync(opwright::gpu::kAllLanes, start, kLast) + end - count;
}

}  // namespace nms_op
