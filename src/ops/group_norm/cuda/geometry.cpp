#include <algorithm>
#include <bit>

#include "ops/group_norm/cuda/policy.hpp"

namespace opwright::group_norm_op {
namespace {

constexpr int kSumsBytes = 8;
constexpr int kStatisticsBytes = 16;
constexpr int kAffineBytes = 8;

}  // namespace

int batch_bytes(const Problem& problem, const Policy& policy) {
  return policy.threads * batch_size(policy.vector_bytes, problem.skip != Skip::none) *
         std::max(policy.vector_bytes, 4);
}

Geometry geometry_of(const Problem& problem, const Policy& policy) {
  const bool is_flat = policy.tiling == Tiling::flat;
  const auto element_bytes = static_cast<int>(size_of(problem.dtype));
  const int lanes = policy.vector_bytes / element_bytes;
  const int slab_channels =
      is_flat ? 0 : static_cast<int>(policy.slab_groups * problem.group_channels());
  const int columns = is_flat ? 1 : slab_channels / lanes;
  const int rows = policy.threads / columns;

  const std::int64_t slabs_per_sample = ceil_div(problem.groups, policy.slab_groups);
  const std::int64_t positions = is_flat ? problem.group_size() / lanes : problem.pixels;
  const std::int64_t share = ceil_div(positions, policy.team_size);
  const std::int64_t team_size = ceil_div(positions, share);
  const std::int64_t vectors = ceil_div(share, rows);
  const int batch = batch_size(policy.vector_bytes, problem.skip != Skip::none);
  const auto batches = static_cast<int>(ceil_div(vectors, batch));
  const int stashed_batches = std::min(policy.stashed_batches, batches - 1);

  const int entries =
      is_flat ? policy.threads / gpu::kWarpSize : (columns + policy.slab_groups) * (rows | 1);
  const auto merge_lanes = static_cast<int>(
      std::bit_floor<unsigned>(std::clamp(policy.threads / policy.slab_groups, 1, gpu::kWarpSize)));
  const int statistics_offset = round_up(entries * kSumsBytes, kStatisticsBytes);
  const int affine_offset = statistics_offset + policy.slab_groups * kStatisticsBytes;
  const int stash_offset =
      round_up(affine_offset + slab_channels * kAffineBytes, gpu::kVectorBytes);
  const int stash_bytes = stashed_batches * batch_bytes(problem, policy);

  return {
      .params = {.problem = problem,
                 .slabs = problem.samples * slabs_per_sample,
                 .slabs_per_sample = gpu::Divisor64(slabs_per_sample),
                 .group_channels = problem.group_channels(),
                 .slab_groups = policy.slab_groups,
                 .teams = policy.teams,
                 .team_size = gpu::Divisor32(team_size),
                 .positions = positions,
                 .share = static_cast<int>(share),
                 .rows = gpu::Divisor32(rows),
                 .columns = gpu::Divisor32(columns),
                 .step_bytes = static_cast<std::uint32_t>(rows * (is_flat ? lanes : problem.pitch) *
                                                          element_bytes),
                 .group_width = gpu::Divisor32(is_flat ? 1 : problem.group_channels()),
                 .run = gpu::Divisor64(problem.channels_last ? problem.group_channels()
                                                             : problem.pixels),
                 .batches = batches,
                 .stashed_batches = stashed_batches,
                 .merge_lanes = gpu::Divisor32(merge_lanes),
                 .groups_merged_at_once = policy.threads / merge_lanes,
                 .inverse_group_size =
                     static_cast<float>(1.0 / static_cast<double>(problem.group_size())),
                 .statistics_offset = statistics_offset,
                 .affine_offset = affine_offset,
                 .stash_offset = stash_offset},
      .shape = {.blocks = policy.teams * team_size,
                .threads = policy.threads,
                .shared_bytes = stash_offset + stash_bytes,
                .cooperative = team_size > 1},
  };
}

}  // namespace opwright::group_norm_op
