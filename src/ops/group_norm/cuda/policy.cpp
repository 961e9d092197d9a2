#include "ops/group_norm/cuda/policy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/tunables.hpp"

namespace opwright::group_norm_op {
namespace {

// Keeps a share's positions and a thread's step within 32 bits.
constexpr std::int64_t kMaxShare = 1 << 30;
constexpr std::int64_t kMaxPitch = 1 << 20;

// The fewest groups that make whole vectors.
std::int64_t slab_unit(const Problem& problem, std::int64_t lanes) {
  return lanes / std::gcd(lanes, problem.group_channels());
}

bool columns_fit(const Problem& problem, std::int64_t lanes) {
  const std::int64_t width = problem.group_channels();
  const bool spans_at_most_two_groups = width + std::gcd(width, lanes) >= lanes;
  return problem.channels % lanes == 0 && problem.pitch % lanes == 0 && spans_at_most_two_groups &&
         problem.pitch <= kMaxPitch && slab_unit(problem, lanes) * width / lanes <= kMaxThreads;
}

bool flat_fits(const Problem& problem, std::int64_t lanes) {
  return lanes == 1 ||
         (!problem.channels_last && problem.pixels >= lanes && problem.group_size() % lanes == 0);
}

// The tiling, with the widest vector that it can use.
Policy choose_tiling(const Problem& problem, bool is_aligned, const Tunables& tunables) {
  const auto element_bytes = static_cast<int>(size_of(problem.dtype));
  const std::int64_t widest =
      is_aligned ? int_tunable(tunables, "VECTOR_BYTES").value_or(gpu::kVectorBytes) : 0;
  if (problem.channels_last && forced_strategy(tunables) != "flat") {
    for (const int bytes : {gpu::kVectorBytes, 4, element_bytes}) {
      if ((bytes <= widest || bytes == element_bytes) &&
          columns_fit(problem, bytes / element_bytes)) {
        return {Tiling::columns, bytes};
      }
    }
  }
  const bool is_wide =
      widest >= gpu::kVectorBytes && flat_fits(problem, gpu::kVectorBytes / element_bytes);
  return {Tiling::flat, is_wide ? gpu::kVectorBytes : element_bytes};
}

}  // namespace

std::string to_string(const Policy& policy) {
  return fmt::format(
      "STRATEGY={} VECTOR_BYTES={} WORKGROUP_SIZE={} SLAB_GROUPS={} TEAM_SIZE={} STASH={}",
      policy.tiling == Tiling::flat ? "flat" : "columns", policy.vector_bytes, policy.threads,
      policy.slab_groups, policy.team_size, policy.stashed_batches);
}

Policy choose_policy(const Problem& problem, bool is_aligned, const gpu::Properties& gpu,
                     const Tunables& tunables) {
  Policy policy = choose_tiling(problem, is_aligned, tunables);
  const bool is_flat = policy.tiling == Tiling::flat;
  const auto element_bytes = static_cast<int>(size_of(problem.dtype));
  const int lanes = policy.vector_bytes / element_bytes;
  const std::int64_t width = problem.group_channels();

  policy.threads = gpu::block_threads(tunables, 256, kMaxThreads);
  policy.slab_groups = 1;
  if (!is_flat) {
    const std::int64_t unit = slab_unit(problem, lanes);
    policy.threads = std::max<int>(policy.threads, round_up(unit * width / lanes, gpu::kWarpSize));
    const std::int64_t wanted =
        int_tunable(tunables, "SLAB_GROUPS").value_or(ceil_div(128, width * element_bytes));
    policy.slab_groups =
        std::clamp(round_up(wanted, unit), unit,
                   std::min(problem.groups, policy.threads * lanes / width / unit * unit));
  }
  const int per_sm = tunable_within(tunables, "PER_SM", 99, 1, kMaxThreads / policy.threads);
  const int resident = per_sm * gpu.multiprocessors;
  const std::int64_t slabs = problem.samples * ceil_div(problem.groups, policy.slab_groups);
  const std::int64_t positions = is_flat ? problem.group_size() / lanes : problem.pixels;
  const std::int64_t rounds = int_tunable(tunables, "ROUNDS").value_or(1);
  std::int64_t team = std::max<std::int64_t>(1, resident / ceil_div(slabs, rounds));
  team = std::clamp<std::int64_t>(int_tunable(tunables, "TEAM_SIZE").value_or(team),
                                  ceil_div(positions, kMaxShare), resident);
  policy.team_size = ceil_div(positions, ceil_div(positions, team));
  policy.teams = std::min<std::int64_t>(slabs, resident / policy.team_size);
  policy.stashed_batches = 0;
  const int room =
      std::min(gpu.shared_bytes_per_block,
               gpu.shared_bytes_per_multiprocessor / per_sm - gpu::kReservedSharedBytes) -
      64 - geometry_of(problem, policy).shape.shared_bytes;
  policy.stashed_batches = std::min<std::int64_t>(int_tunable(tunables, "STASH").value_or(2),
                                                  room / batch_bytes(problem, policy));
  policy.stashed_batches = geometry_of(problem, policy).params.stashed_batches;
  return policy;
}

}  // namespace opwright::group_norm_op
