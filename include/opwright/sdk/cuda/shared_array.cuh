#pragma once

#include "opwright/sdk/cuda/vector.cuh"

namespace opwright::gpu {

/// shared_memory(), with the address kept in a register. On Hopper the compiler would work it out
/// anew in each branch of a loop, from a special register that is slow to read.
template <typename T>
class SharedArray {
 public:
  __device__ explicit SharedArray(int offset_bytes = 0)
      : address_(settled(
            static_cast<unsigned>(__cvta_generic_to_shared(shared_memory<T>(offset_bytes))))) {}

  __device__ T& operator[](int index) const {
    return *static_cast<T*>(__cvta_shared_to_generic(address_ + index * unsigned{sizeof(T)}));
  }

 private:
  unsigned address_;
};

}  // namespace opwright::gpu
