// Copies from global to shared memory that take no registers, and land while the thread goes on.
// Before compute capability 8.0 they are plain loads and stores.
#pragma once

#include "opwright/sdk/cuda/vector.cuh"

namespace opwright::gpu {

/// Starts a copy of what, as with Vector::load_once(), is not needed again.
template <typename T, int N>
__device__ void copy_async(Vector<T, N>& to, const T* from) {
#if __CUDA_ARCH__ >= 800
  if constexpr (Vector<T, N>::kBytes >= 4) {
    const auto shared = static_cast<unsigned>(__cvta_generic_to_shared(&to));
    std::uint64_t evict_first;
    asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(evict_first));
    if constexpr (Vector<T, N>::kBytes == kVectorBytes) {
      asm volatile("cp.async.cg.shared.global.L2::cache_hint [%0], [%1], 16, %2;"
                   :
                   : "r"(shared), "l"(from), "l"(evict_first));
    } else {
      asm volatile("cp.async.ca.shared.global.L2::cache_hint [%0], [%1], %3, %2;"
                   :
                   : "r"(shared), "l"(from), "l"(evict_first), "n"(Vector<T, N>::kBytes));
    }
    return;
  }
#endif
  to = Vector<T, N>::load_once(from);
}

/// Makes one set of the copies that this thread has started since the last call.
__device__ inline void close_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;");
#endif
}

/// Waits for the oldest of this thread's kSets sets, and adds an empty one in its place.
template <int kSets>
__device__ void await_oldest_copies() {
#if __CUDA_ARCH__ >= 800
  close_copies();
  asm volatile("cp.async.wait_group %0;" : : "n"(kSets) : "memory");
#endif
}

}  // namespace opwright::gpu
