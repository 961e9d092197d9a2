#include "cuda/fused/params.hpp"

#include <algorithm>
#include <bit>

#include <opwright/sdk/tunables.hpp>

namespace fused_norm_op {
namespace {

// Whether each vector's elements are adjacent, and start at a multiple of `lanes`.
bool has_vectors(const Problem& problem, Layout layout, int lanes) {
  std::int64_t& step = problem.channels_last ? layout.channel : layout.axes[kAxes - 1];
  if (std::exchange(step, 0) != 1) return false;
  return (layout.sample | layout.channel | layout.axes[0] | layout.axes[1] | layout.axes[2]) %
             lanes ==
         0;
}

int log2_from(std::int64_t value) {
  return static_cast<int>(
      std::bit_width(static_cast<std::uint64_t>(std::max<std::int64_t>(value, 1) - 1)));
}

}  // namespace

int widest_vector(const Problem& problem) {
  const int lanes = gpu::kVectorBytes / static_cast<int>(size_of(problem.norm.dtype));
  const Axis& inner = problem.axes[kAxes - 1];
  // With channels first, a vector's pixels must have one source, and one scale or one each.
  const bool is_whole =
      problem.channels_last
          ? problem.norm.channels % lanes == 0 && problem.output_channels % lanes == 0
          : inner.is_plain() && inner.extent % lanes == 0 &&
                (inner.factor == 1 || inner.factor % lanes == 0);
  return is_whole && has_vectors(problem, problem.x, lanes) &&
                 has_vectors(problem, problem.y, lanes)
             ? lanes
             : 1;
}

unsigned operands_with_vectors(const Problem& problem, const Pointers& pointers, int lanes) {
  const auto bit = [&](Operand operand, const Layout& layout, const void* data) {
    return has_vectors(problem, layout, lanes) && are_aligned(gpu::kVectorBytes, data)
               ? 1U << operand
               : 0;
  };
  const unsigned modulation =
      bit(kScale, problem.scale, pointers.scale) | bit(kShift, problem.shift, pointers.shift);
  const bool is_upsampled = !problem.channels_last && problem.axes[kAxes - 1].factor > 1;
  return bit(kSkip, problem.skip, pointers.skip) | bit(kBias, {.channel = 1}, pointers.bias) |
         bit(kPast, problem.past, pointers.past) | (is_upsampled ? 0 : modulation);
}

Params params_of(const Problem& problem, int lanes, const gpu::Properties& gpu,
                 const Tunables& tunables) {
  const int channel_lanes = problem.channels_last ? lanes : 1;
  const int pixel_lanes = lanes / channel_lanes;
  Params params{.problem = problem,
                .positions = problem.norm.samples * problem.output_pixels() / pixel_lanes,
                .columns = static_cast<int>(problem.norm.channels / channel_lanes),
                .output_columns = static_cast<int>(problem.output_channels / channel_lanes)};
  for (int axis = 0; axis < kAxes; ++axis) {
    params.extents[axis] =
        gpu::Divisor64(problem.axes[axis].output / (axis == kAxes - 1 ? pixel_lanes : 1));
    params.factors[axis] = gpu::Divisor64(problem.axes[axis].factor);
  }

  // A team holds a whole pixel if it can. With channels last, its loads fill a sector. With
  // channels first it is small, so that a warp's loads are long.
  const int useful = log2_from(params.output_columns);
  int shift = log2_from(ceil_div(params.output_columns, kHeldColumns));
  shift = problem.channels_last ? std::max(shift, 1) : std::min(shift, lanes > 1 ? 2 : 0);
  // A call that cannot fill the GPU is quickest with a lane for each column.
  const std::int64_t resident = std::int64_t{gpu.multiprocessors} * gpu.threads_per_multiprocessor;
  shift = std::max(shift, log2_from(resident / 2 / params.positions));
  params.team_shift = log2_from(tunable_within(
      tunables, "PIXEL_THREADS", std::int64_t{1} << std::min(shift, useful), 1, gpu::kWarpSize));
  return params;
}

}  // namespace fused_norm_op
