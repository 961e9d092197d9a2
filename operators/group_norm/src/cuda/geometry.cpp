#include "cuda/geometry.hpp"

#include <algorithm>
#include <bit>

namespace group_norm_op {
namespace {

constexpr int kSumsBytes = 8;
constexpr int kStatisticsBytes = 16;
constexpr int kAffineBytes = 8;

}  // namespace

Geometry::Geometry(const Problem& problem, const Policy& policy) {
  const bool by_columns = policy.tiling == Tiling::columns;
  const std::int64_t slab_channels = policy.slab_groups * problem.group_channels();
  lanes = policy.vector_bytes / static_cast<int>(size_of(problem.dtype));
  columns = by_columns ? static_cast<int>(slab_channels / lanes) : policy.slab_groups;
  rows = policy.threads / columns;
  slabs_per_sample = ceil_div(problem.groups, policy.slab_groups);
  slabs = problem.samples * slabs_per_sample;
  positions = by_columns ? problem.pixels : problem.group_size() / lanes;
  share = ceil_div(positions, policy.team_size);
  vectors = ceil_div(share, rows);
  const int batch = batch_size(policy.vector_bytes, problem.skip != Skip::none);
  spare_vectors = std::max<std::int64_t>(vectors - batch, 0);
  streamed_batches = ceil_div(spare_vectors - policy.stashed_vectors, batch);

  const int sums = by_columns ? (columns + policy.slab_groups) * (rows | 1)
                              : policy.threads / std::min(rows, gpu::kWarpSize);
  staged_channels = policy.tiling == Tiling::general ? 0 : slab_channels;
  if (policy.tiling == Tiling::planes && policy.team_size > 1) {
    staged_channels = std::min(staged_channels, share * lanes / problem.pixels + 2);
  }
  statistics_offset = round_up(sums * kSumsBytes, gpu::kVectorBytes);
  affine_offset = statistics_offset + policy.slab_groups * kStatisticsBytes;
  stash_offset = round_up(affine_offset + staged_channels * kAffineBytes, gpu::kVectorBytes);
}

Params params_of(const Problem& problem, const Policy& policy) {
  const Geometry geometry(problem, policy);
  const std::int64_t run = problem.channels_last ? problem.group_channels() : problem.pixels;
  const std::int64_t position_elements =
      policy.tiling == Tiling::columns ? problem.pitch : geometry.lanes;
  const auto merge_lanes = static_cast<int>(
      std::bit_floor<unsigned>(std::clamp(policy.threads / policy.slab_groups, 1, gpu::kWarpSize)));
  return {
      .problem = problem,
      .slabs = geometry.slabs,
      .slabs_per_sample = gpu::Divisor64(geometry.slabs_per_sample),
      .group_channels = problem.group_channels(),
      .slab_groups = policy.slab_groups,
      .teams = policy.teams,
      .team_size = gpu::Divisor32(policy.team_size),
      .positions = geometry.positions,
      .share = static_cast<int>(geometry.share),
      .rows = gpu::Divisor32(geometry.rows),
      .columns = gpu::Divisor32(geometry.columns),
      .step_bytes =
          static_cast<std::uint32_t>(geometry.rows * position_elements * size_of(problem.dtype)),
      .run = gpu::Divisor64(run),
      .width = gpu::Divisor32(policy.tiling == Tiling::general ? 1 : run),
      .stashed_vectors = policy.stashed_vectors,
      .staged_channels_per_thread =
          static_cast<int>(ceil_div(geometry.staged_channels, policy.threads)),
      .merge_lanes = gpu::Divisor32(merge_lanes),
      .inverse_group_size = static_cast<float>(1.0 / static_cast<double>(problem.group_size())),
      .statistics_offset = static_cast<int>(geometry.statistics_offset),
      .affine_offset = static_cast<int>(geometry.affine_offset),
      .stash_offset = static_cast<int>(geometry.stash_offset),
  };
}

gpu::LaunchShape shape_of(const Problem& problem, const Policy& policy) {
  const Geometry geometry(problem, policy);
  return {.blocks = std::int64_t{policy.teams} * policy.team_size,
          .threads = policy.threads,
          .shared_bytes = static_cast<int>(geometry.stash_offset) +
                          policy.stashed_vectors * policy.threads * policy.vector_bytes,
          .cooperative = policy.team_size > 1};
}

}  // namespace group_norm_op
