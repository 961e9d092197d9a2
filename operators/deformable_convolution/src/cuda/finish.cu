#include <opwright/sdk/cuda/vector.cuh>

#include "cuda/params.hpp"

namespace deformable_convolution_op {
namespace {

// Adds the splits in order, so that the bits repeat.
template <typename T>
__global__ __launch_bounds__(FusedParams::kThreads) void finish(const FusedParams params) {
  gpu::await_previous_kernel();
  const Problem& problem = params.problem;
  const std::int64_t count = problem.sites() * problem.out_channels;
  const std::int64_t index = gpu::grid_thread();
  if (index >= count) return;
  const std::int64_t channel = index / problem.sites();
  const auto* bias = static_cast<const T*>(params.pointers.bias);
  float sum = bias != nullptr ? gpu::widen(bias[channel]) : 0;
#pragma unroll 4
  for (int split = 0; split < params.splits.value(); ++split)
    sum += params.partial_sums[split * count + index];
  const Site site = params.sites[index - channel * problem.sites()];
  T* pixel = static_cast<T*>(params.pointers.output) +
             problem.output.of(site.image, site.row, site.column);
  pixel[channel * problem.output.channel] = gpu::narrow<T>(sum);
}

}  // namespace

gpu::KernelFunction<FusedParams> finish_kernel(DType dtype) {
  return dispatch_float(dtype, []<typename T>(std::type_identity<T>) { return finish<T>; });
}

}  // namespace deformable_convolution_op
