#include "cuda/fused/agent.cuh"

namespace fused_norm_op {
namespace {

__global__ void __launch_bounds__(kMaxThreads)
    fill_table(const __grid_constant__ TableParams params) {
  const std::int64_t entry = gpu::grid_thread();
  gpu::await_previous_kernel();
  if (entry >= params.entries) return;
  const auto* moments = static_cast<const StoredMoments*>(params.pointers.moments);
  const Normaliser group =
      normaliser_of_group(params.problem, moments, params.group_channels.divide(entry).quotient);
  set_entry(params.table, entry, params.channels.divide(entry).remainder, group, params.problem,
            params.pointers);
}

__global__ void __launch_bounds__(kMaxThreads) clear_moments(const ClearParams params) {
  gpu::await_previous_kernel();
  if (gpu::grid_thread() < params.count) params.moments[gpu::grid_thread()] = {};
}

template <typename T, int N, bool kChannelsLast>
__global__ void __launch_bounds__(kMaxThreads, kChannelsLast ? 3 : 2)
    write_positions(const __grid_constant__ Params params) {
  PositionAgent<T, N, kChannelsLast> agent(params);
  gpu::await_previous_kernel();
  agent.run();
}

}  // namespace

gpu::KernelFunction<TableParams> table_kernel() { return fill_table; }

gpu::KernelFunction<ClearParams> clear_kernel() { return clear_moments; }

gpu::KernelFunction<Params> kernel_for(DType dtype, bool is_wide, bool channels_last) {
  return dispatch_float(dtype, [&]<typename T>(std::type_identity<T>) {
    constexpr int kWide = gpu::kVectorSize<T>;
    if (is_wide)
      return channels_last ? write_positions<T, kWide, true> : write_positions<T, kWide, false>;
    return channels_last ? write_positions<T, 1, true> : write_positions<T, 1, false>;
  });
}

}  // namespace fused_norm_op
