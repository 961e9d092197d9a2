// Runs a portable kernel on the current GPU.
#pragma once

#include <algorithm>

#include "opwright/plugin.hpp"
#include "opwright/sdk/portable/row_thread.cuh"

namespace opwright::portable {
inline namespace on_cuda {

/// Making a kernel ready costs more than launching it, so a thread does that once for each GPU.
template <typename Params, gpu::KernelFunction<Params> kKernel>
void launch(const Params& params, const gpu::LaunchShape& shape, const gpu::Properties& gpu,
            Stream stream) {
  thread_local const gpu::Properties* ready_for = nullptr;
  thread_local gpu::Launch<Params> ready;
  if (ready_for != &gpu) {
    ready = {kKernel, {}, gpu};
    ready_for = &gpu;
  }
  ready(params, stream, shape);
}

template <std::size_t N, typename Stages>
struct RowParams {
  static constexpr int kMostThreads = Stages::kReduces ? kMostRowThreads : kMapThreads;
  static constexpr bool kReduces = Stages::kReduces;
  using Inputs = std::make_index_sequence<N>;
  /// First, so that reading the grid brings what they have captured into the constant cache.
  Stages stages;
  Grid grid;
  std::array<Operand, N + 1> operands;
};

template <Packing kPacking, typename T, typename Params>
__global__ void __launch_bounds__(Params::kMostThreads)
    row_kernel(const __grid_constant__ Params params) {
  RowThread<kPacking, T, Params::kReduces, typename Params::Inputs> thread(params.grid,
                                                                           params.operands);
  gpu::await_previous_kernel();
  thread.run(params.stages);
}

template <std::size_t N, typename Stages>
void run_rows(const Context& context, const Operands<N>& operands, const Stages& stages) {
  using Params = RowParams<N, Stages>;
  const gpu::Properties& gpu = current_gpu();
  const Params params{stages, grid_of(operands.rows, operands.all, Stages::kReduces, gpu),
                      operands.all};
  const auto launch_as = [&]<Packing kPacking, typename T>() {
    if (params.grid.packing == kPacking)
      launch<Params, row_kernel<kPacking, T, Params>>(params, params.grid.shape, gpu,
                                                      context.stream);
  };
  launch_as.template operator()<Packing::scattered, float>();
  dispatch_float(operands.all[0].dtype, [&]<typename T>(std::type_identity<T>) {
    launch_as.template operator()<Packing::vectors, T>();
    launch_as.template operator()<Packing::strips, T>();
    if constexpr (sizeof(T) == 2) launch_as.template operator()<Packing::shifted, T>();
  });
}

/// The indices along the last axis that one thread takes. They share the work of finding the
/// others.
inline constexpr int kIndicesPerThread = 4;

template <std::size_t kRank, typename Function>
struct IndexParams {
  static constexpr std::size_t kLast = kRank - 1;
  /// The last counts threads.
  std::array<gpu::Divisor64, kRank> extents;
  std::int64_t threads;
  std::int64_t width;
  Function function;
};

template <typename Params, std::size_t... kAxis>
__device__ void run_thread(const Params& params, std::index_sequence<kAxis...>) {
  std::int64_t rest = gpu::grid_thread();
  if (rest >= params.threads) return;
  std::int64_t index[Params::kLast + 1];
#pragma unroll
  for (int axis = Params::kLast; axis > 0; --axis) {
    const auto [quotient, remainder] = params.extents[axis].divide(rest);
    index[axis] = remainder;
    rest = quotient;
  }
  index[0] = rest;
  const std::int64_t first = index[Params::kLast], gap = params.extents[Params::kLast].value();
  gpu::await_previous_kernel();
  if (first + (kIndicesPerThread - 1) * gap < params.width) {
#pragma unroll
    for (int i = 0; i < kIndicesPerThread; ++i) params.function(index[kAxis]..., first + i * gap);
  } else {
#pragma unroll 1
    for (std::int64_t i = first; i < params.width; i += gap) params.function(index[kAxis]..., i);
  }
}

template <typename Params>
__global__ void __launch_bounds__(kMapThreads) index_kernel(const __grid_constant__ Params params) {
  run_thread(params, std::make_index_sequence<Params::kLast>());
}

template <std::size_t kRank, typename Function>
void run_indices(const Context& context, const std::array<std::int64_t, kRank>& extents,
                 const Function& function) {
  using Params = IndexParams<kRank, Function>;
  const gpu::Properties& gpu = current_gpu();
  std::array<std::int64_t, kRank> threads = extents;
  if (product(extents) > gpu::resident_blocks(gpu, kMapThreads) * kMapThreads)
    threads.back() = ceil_div(extents.back(), kIndicesPerThread);
  Params params{{}, product(threads), extents.back(), function};
  for (std::size_t axis = 0; axis < kRank; ++axis)
    params.extents[axis] = gpu::Divisor64(threads[axis]);
  launch<Params, index_kernel<Params>>(params, {ceil_div(params.threads, kMapThreads), kMapThreads},
                                       gpu, context.stream);
}

}  // namespace on_cuda
}  // namespace opwright::portable
