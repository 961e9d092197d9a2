#include "hosts/tensorrt/layer/gpu.hpp"

#include "opwright/sdk/cuda/check.hpp"

namespace opwright::tensorrt {

Device current_gpu() {
  int index = 0;
  gpu::check(cudaGetDevice(&index), "find the current GPU");
  return Device::cuda(index);
}

void clear_on_gpu(void* memory, std::size_t size, Stream stream) {
  gpu::check(cudaMemsetAsync(memory, 0, size, stream), "clear an output's padding");
}

}  // namespace opwright::tensorrt
