#include <opwright/sdk/cuda/channels_last.cuh>

#include "cuda/params.hpp"

namespace deformable_convolution_op {
namespace {

template <typename T>
__device__ void pack_weight_vector(const PrepareParams& params, std::int64_t index) {
  const int within = static_cast<int>(index % Depth::kStepVectors);
  const auto [output, step] = params.steps.divide(index / Depth::kStepVectors);
  if (output >= params.out_channels) return;
  const Depth::Position at = params.depth[static_cast<int>(step) * Depth::kStepVectors + within];
  gpu::Vector<T> vector{};
  if (at.vector < params.depth.group_vectors) {
    const T* tap = static_cast<const T*>(params.pointers.weight) +
                   params.weight_strides.of(output, at.tap_row, at.tap_column);
    vector = gpu::padded_channels(params.copy, tap, params.weight_strides.channel, at.vector);
  }
  const std::int64_t packed = (step * params.out_channels + output) * Depth::kStepVectors + within;
  vector.store(static_cast<T*>(params.weights) + packed * gpu::kVectorSize<T>);
}

template <typename T>
__global__ __launch_bounds__(PrepareParams::kThreads) void prepare(const PrepareParams params) {
  gpu::await_previous_kernel();
  if (blockIdx.x < params.weight_blocks) return pack_weight_vector<T>(params, gpu::grid_thread());
  gpu::copy_to_channels_last(params.copy, blockIdx.x - params.weight_blocks,
                             static_cast<const T*>(params.pointers.x),
                             static_cast<T*>(params.image));
}

}  // namespace

gpu::KernelFunction<PrepareParams> prepare_kernel(DType dtype) {
  return dtype == DType::float32 ? prepare<float> : prepare<Half>;
}

}  // namespace deformable_convolution_op
