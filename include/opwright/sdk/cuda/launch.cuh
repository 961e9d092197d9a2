// The device's side of launch.hpp.
#pragma once

#include <cstdint>

#include "opwright/sdk/cuda/launch.hpp"
#include "opwright/sdk/faults.hpp"

namespace opwright::gpu {

inline constexpr unsigned kAllLanes = 0xffffffff;

/// On Hopper a kernel starts before the one ahead of it has finished, which hides the cost of
/// its launch. This waits for that kernel's results, and lets the next one start in the same way.
__device__ inline void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

__device__ inline std::int64_t grid_thread() {
  return std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

__device__ inline std::int64_t grid_threads() { return std::int64_t{gridDim.x} * blockDim.x; }

/// The block's dynamic shared memory, from a multiple of 16 bytes onwards.
template <typename T>
__device__ T* shared_memory(int offset_bytes = 0) {
  extern __shared__ __align__(16) unsigned char dynamic_shared[];
  return reinterpret_cast<T*>(dynamic_shared + offset_bytes);
}

}  // namespace opwright::gpu
