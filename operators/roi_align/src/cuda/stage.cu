#include <opwright/sdk/cuda/channels_last.cuh>

#include "cuda/params.hpp"

namespace roi_align_op {
namespace {

template <typename T>
__global__ __launch_bounds__(gpu::ChannelsLastCopy::kThreads) void stage(const StageParams params) {
  gpu::await_previous_kernel();
  gpu::copy_to_channels_last(params.copy, blockIdx.x, static_cast<const T*>(params.from),
                             static_cast<T*>(params.to));
}

}  // namespace

gpu::KernelFunction<StageParams> stage_kernel(DType dtype) {
  return dtype == DType::float32 ? stage<float> : stage<Half>;
}

}  // namespace roi_align_op
