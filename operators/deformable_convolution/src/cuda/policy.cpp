#include "cuda/policy.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>

#include <opwright/sdk/tunables.hpp>
#include <opwright/sdk/workspace.hpp>

namespace deformable_convolution_op {
namespace {

// A larger table would leave L1 too little room for the image.
constexpr std::int64_t kMostTableBytes = 40 << 10;

// Of one site, over the deformable groups that one group's channels may lie in.
std::int64_t footprints_of(const Problem& problem) {
  const bool are_nested =
      problem.offset_groups % problem.groups == 0 || problem.groups % problem.offset_groups == 0;
  const int offset_groups = ceil_div(problem.offset_groups, problem.groups) + (are_nested ? 0 : 1);
  return std::int64_t{offset_groups} * problem.taps();
}

}  // namespace

std::size_t workspace_limit_of(const Tensors& tensors) {
  // The weights count as linear, since that is all that TensorRT's bound is shown.
  const TensorDesc weight(tensors.weight.dtype, tensors.weight.shape);
  return workspace_limit(tensors.x, weight, tensors.output);
}

std::string to_string(const FusedPolicy& policy) {
  return policy_text({{"STRATEGY", "fused"},
                      {"OUTPUTS", policy.tile.outputs},
                      {"SPLITS", policy.splits},
                      {"TABLE", policy.table_footprints > 0}});
}

// A step is bound by its latency, so blocks that share a multiprocessor hardly slow each other.
double estimate_us(const Problem& problem, const Staging& staging, const FusedPolicy& policy,
                   const gpu::Properties& gpu, const Costs& costs) {
  const int resident = policy.tile.resident_blocks(size_of(problem.dtype));
  double step = policy.tile.outputs == kSmallTile.outputs ? costs.small_step : costs.large_step;
  if (policy.tile.outputs == kMediumTile.outputs)
    step = resident == 1 ? costs.lone_medium_step : costs.medium_step;
  if (policy.table_footprints == 0) step += costs.untabled_step;
  const auto waves = static_cast<double>(
      ceil_div(policy.tiles(problem) * policy.splits, resident * gpu.multiprocessors));
  const auto sums = static_cast<double>(policy.partial_sums(problem));
  const double finish = policy.splits > 1 ? costs.finish + costs.partial_sum * sums : 0;
  return waves * (costs.block + ceil_div(staging.depth.steps, policy.splits) * step) + finish;
}

// No vector may straddle two groups of either kind.
Staging::Staging(const Problem& problem, const TensorDesc& x)
    : copy(x, std::gcd(problem.group_channels(), problem.offset_channels())) {
  const int group_vectors = copy.vectors / problem.groups;
  const auto run = static_cast<unsigned>(std::gcd(group_vectors, Depth::kStepVectors));
  depth = {.group_vectors = group_vectors,
           .run_shift = std::countr_zero(run),
           .taps = gpu::Divisor32(problem.taps()),
           .tap_columns = gpu::Divisor32(problem.columns.taps),
           .steps = ceil_div(group_vectors * problem.taps(), Depth::kStepVectors)};
  weight_vectors = std::int64_t{depth.steps} * problem.out_channels * Depth::kStepVectors;
}

std::optional<FusedPolicy> choose_policy(const Problem& problem, const Staging& staging,
                                         std::size_t workspace_limit, const gpu::Properties& gpu,
                                         const Costs& costs, const Tunables& tunables) {
  const std::int64_t image_vectors = staging.copy.bytes() / gpu::kVectorBytes;
  const std::int64_t spare_bytes =
      static_cast<std::int64_t>(workspace_limit - 3 * kWorkspaceAlignment) -
      (image_vectors + staging.weight_vectors) * gpu::kVectorBytes;
  if (spare_bytes < 0 || image_vectors > std::numeric_limits<int>::max()) return std::nullopt;
  const int steps = staging.depth.steps;
  const std::int64_t most_splits = std::clamp<std::int64_t>(
      spare_bytes / (problem.sites() * problem.out_channels * int{sizeof(float)}), 1, steps);

  std::vector<FusedPolicy> policies;
  const auto asked_outputs = int_tunable(tunables, "OUTPUTS");
  for (const TileShape tile : {kSmallTile, kMediumTile, kLargeTile}) {
    const std::int64_t table_bytes =
        footprints_of(problem) * tile.footprint_pitch() * int{sizeof(Footprint)};
    const bool has_table = int_tunable(tunables, "TABLE") != 0 && table_bytes <= kMostTableBytes &&
                           tile.operand_bytes() + table_bytes <= gpu.shared_bytes_per_block;
    if (tile.outputs == kLargeTile.outputs && (!has_table || problem.dtype == DType::float32))
      break;
    if (asked_outputs && !policies.empty()) {
      if (tile.outputs > *asked_outputs) break;
      policies.clear();
    }
    for (const int wanted : {1, 2, 3, 4, 6, 8, 12, 16}) {
      const std::int64_t splits = tunable_within(tunables, "SPLITS", wanted, 1, most_splits);
      // Every split must have a step.
      policies.push_back({tile, has_table ? static_cast<int>(footprints_of(problem)) : 0,
                          static_cast<int>(ceil_div(steps, ceil_div(steps, splits)))});
    }
  }
  return std::ranges::min(policies, {}, [&](const FusedPolicy& policy) {
    return estimate_us(problem, staging, policy, gpu, costs);
  });
}

}  // namespace deformable_convolution_op
