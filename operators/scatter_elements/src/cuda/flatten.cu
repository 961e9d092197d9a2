#include <limits>

#include <opwright/sdk/cuda/launch.cuh>

#include "cuda/flatten.hpp"
#include "cuda/index.cuh"

namespace scatter_elements_op {
namespace {

__global__ void __launch_bounds__(kThreads)
    flatten(const __grid_constant__ Flatten::Params params) {
  gpu::await_previous_kernel();
  const std::int64_t update = gpu::grid_thread();
  if (update >= params.updates) return;

  std::int64_t rest = update;
  std::int64_t data_offset = 0;
  std::int64_t index_offset = 0;
  for (int axis = params.rank - 1; axis >= 0; --axis) {
    const auto [quotient, coordinate] = params.axes[axis].extent.divide(rest);
    rest = quotient;
    data_offset += coordinate * params.axes[axis].data_stride;
    index_offset += coordinate * params.axes[axis].index_stride;
  }
  // A bad index stays bad, for the next kernel to report.
  const Place place(load_index(params.indices, params.index_bytes, index_offset), params.targets);
  const std::int64_t offset =
      place.exists ? data_offset + place.target * params.target_stride : params.data_count;
  if (params.offset_bytes == 8) {
    static_cast<std::int64_t*>(params.offsets)[update] = offset;
  } else {
    static_cast<std::int32_t*>(params.offsets)[update] = static_cast<std::int32_t>(offset);
  }
}

}  // namespace

std::optional<Layout> layout_of(const Problem& problem) {
  const Axis& outer = problem.outer_axes.front();
  const Axis& inner = problem.inner_axes.front();
  const bool is_regular = problem.outer_axes.size() == 1 && problem.inner_axes.size() == 1 &&
                          outer.data_stride == problem.targets * problem.data_inner &&
                          inner.data_stride == 1;
  if (!is_regular && problem.update_count() > 0) return std::nullopt;
  return Layout{.data_outer = problem.data_outer,
                .targets = problem.targets,
                .data_inner = problem.data_inner,
                .outer = problem.outer,
                .positions = problem.positions,
                .inner = problem.inner,
                .outer_stride = outer.index_stride,
                .position_stride = problem.position_stride,
                .inner_stride = inner.index_stride,
                .index_bytes = static_cast<int>(size_of(problem.index_dtype))};
}

Flatten::Flatten(const Problem& problem, WorkspaceLayout& workspace, const gpu::Properties& gpu) {
  params_.index_bytes = static_cast<int>(size_of(problem.index_dtype));
  params_.offset_bytes = problem.data_count() > std::numeric_limits<std::int32_t>::max() ? 8 : 4;
  params_.updates = problem.update_count();
  params_.targets = problem.targets;
  params_.target_stride = problem.data_inner;
  params_.data_count = problem.data_count();
  const auto add_axis = [&](const Axis& axis) {
    params_.axes[params_.rank++] = {gpu::Divisor64(axis.extent), axis.data_stride,
                                    axis.index_stride};
  };
  for (const Axis& axis : problem.outer_axes) add_axis(axis);
  add_axis({problem.positions, 0, problem.position_stride});
  for (const Axis& axis : problem.inner_axes) add_axis(axis);

  offsets_ = workspace.add<std::byte>(params_.updates * params_.offset_bytes);
  launch_ = {flatten, {ceil_div(params_.updates, kThreads), kThreads}, gpu};
}

Layout Flatten::layout() const {
  return {.data_outer = 1,
          .targets = params_.data_count,
          .data_inner = 1,
          .outer = 1,
          .positions = params_.updates,
          .inner = 1,
          .position_stride = 1,
          .index_bytes = params_.offset_bytes};
}

const void* Flatten::operator()(const void* indices, const Context& context) const {
  Params params = params_;
  params.indices = indices;
  params.offsets = offsets_.in(context.workspace);
  launch_(params, context.stream);
  return params.offsets;
}

}  // namespace scatter_elements_op
