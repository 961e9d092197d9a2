#include <opwright/sdk/cuda/bilinear.cuh>

#include "cuda/displacement.cuh"
#include "cuda/params.hpp"

namespace deformable_convolution_op {
namespace {

template <typename T>
__global__ __launch_bounds__(DirectParams::kThreads) void convolve(const DirectParams params) {
  constexpr int kOutputs = DirectParams::kOutputs;
  gpu::await_previous_kernel();
  const Problem& problem = params.problem;
  const Pointers& pointers = params.pointers;
  const auto [rest, site_tile] = params.site_tiles.divide(blockIdx.x);
  const auto [group, output_tile] = params.output_tiles.divide(rest);
  const std::int64_t index = std::int64_t{site_tile} * DirectParams::kThreads + threadIdx.x;
  if (index >= problem.sites()) return;
  const Site site = params.sites[index];

  const int group_channels = problem.group_channels();
  const int first_channel = group * group_channels;
  const int first_output = group * problem.group_outputs() + output_tile * kOutputs;
  const int outputs = min(kOutputs, problem.group_outputs() - output_tile * kOutputs);
  const T* image = static_cast<const T*>(pointers.x) + site.image * problem.x.whole;
  const PixelGrid grid{problem.rows.extent, problem.columns.extent};

  float sums[kOutputs] = {};
  // Each run of channels has one deformable group. Short runs keep rounding errors small.
  constexpr int kLongestRun = 64;
  for (int first = first_channel; first < first_channel + group_channels;) {
    const int offset_group = params.offset_channels.divide(first).quotient;
    const int end = min((offset_group + 1) * params.offset_channels.value(),
                        min(first + kLongestRun, first_channel + group_channels));
    for (int row = 0; row < problem.rows.taps; ++row) {
      for (int column = 0; column < problem.columns.taps; ++column) {
        const Footprint footprint =
            Displacement<T>(problem, pointers, site, {offset_group, row, column}).footprint(grid);
        const T* weights =
            static_cast<const T*>(pointers.weight) + problem.weight.of(first_output, row, column);
        float tap_sums[kOutputs] = {};
        for (int channel = first; channel < end; ++channel) {
          float sample[1] = {};
          gpu::Corners<T, 1>(image + channel * problem.x.channel, problem.x.column,
                             footprint.indices)
              .add_to(sample, footprint.weights);
          const T* weight = weights + (channel - first_channel) * problem.weight.channel;
#pragma unroll
          for (int i = 0; i < kOutputs; ++i) {
            if (i < outputs)
              tap_sums[i] += sample[0] * gpu::widen(weight[i * problem.weight.whole]);
          }
        }
#pragma unroll
        for (int i = 0; i < kOutputs; ++i) sums[i] += tap_sums[i];
      }
    }
    first = end;
  }

  const auto* bias = static_cast<const T*>(pointers.bias);
  T* output =
      static_cast<T*>(pointers.output) + problem.output.of(site.image, site.row, site.column);
#pragma unroll
  for (int i = 0; i < kOutputs; ++i) {
    if (i >= outputs) break;
    const float shift = bias != nullptr ? gpu::widen(bias[first_output + i]) : 0;
    output[(first_output + i) * problem.output.channel] = gpu::narrow<T>(sums[i] + shift);
  }
}

}  // namespace

gpu::KernelFunction<DirectParams> direct_kernel(DType dtype) {
  return dispatch_float(dtype, []<typename T>(std::type_identity<T>) { return convolve<T>; });
}

}  // namespace deformable_convolution_op
