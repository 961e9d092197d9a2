#include "cpu/passes.hpp"

#include <array>

#include <opwright/sdk/cpu/parallel.hpp>
#include <opwright/sdk/cpu/policy.hpp>

namespace group_norm_op {
namespace {

// The most that one thread can measure and still find in a near cache when it normalises.
constexpr std::int64_t kCachedBytes = 1 << 20;

// With channels last a tile starts by filling tables, so it is larger while that leaves enough
// tiles.
std::int64_t usual_tile_size(const Problem& problem) {
  constexpr std::int64_t kLeast = 32 << 10;
  constexpr std::int64_t kEnoughTiles = 16;
  if (!problem.channels_last) return kLeast;
  return std::clamp(problem.element_count() / kEnoughTiles, kLeast, 4 * kLeast);
}

}  // namespace

Passes::Policy Passes::choose_policy(const Problem& problem, const Target& target) {
  const auto element_bytes = static_cast<std::int64_t>(size_of(problem.dtype));
  const int workers = cpu::worker_count(target, 2 * problem.element_count() * element_bytes);
  const std::int64_t tile_size = cpu::tile_size(target, usual_tile_size(problem));
  const Tiling tiling(problem, tile_size);
  const std::int64_t slab_bytes = tiling.slab_size() * element_bytes;

  const bool is_balanced = 8 * round_up(tiling.slabs(), workers) <= 9 * tiling.slabs();
  bool split = workers > 1 && (!is_balanced || slab_bytes > kCachedBytes);
  const std::string_view forced = forced_strategy(target.tunables);
  if (forced == "split" || forced == "fused") split = forced == "split";
  const bool y_holds_sum = problem.skip != Skip::none && !problem.has_sum;
  return {.split = split && tiling.slab_tiles() > 1,
          .workers = workers,
          .tile_size = tile_size,
          .stores = y_holds_sum ? cpu::Stores::cached
                                : cpu::stores_for(target, workers,
                                                  problem.element_count() * element_bytes)};
}

Passes::Passes(const Problem& problem, const Target& target, WorkspaceLayout& workspace)
    : problem_(problem),
      policy_(choose_policy(problem, target)),
      tiling_(problem, policy_.tile_size) {
  if (!policy_.split) return;
  partials_ =
      workspace.add<Moments>(tiling_.slabs() * tiling_.slab_tiles() * tiling_.slab_groups());
  schedule_ = workspace.add<Schedule::Entry>(tiling_.slabs());
}

std::string Passes::policy() const {
  return policy_text({{"STRATEGY", policy_.split ? "split" : "fused"},
                      {"WORKERS", policy_.workers},
                      {"TILE_SIZE", policy_.tile_size},
                      {"STREAM", policy_.stores == cpu::Stores::streamed}});
}

void Passes::run(const Pointers& pointers, const Context& context,
                 const SecondPass& second_pass) const {
  if (policy_.split) {
    run_split(pointers, context, second_pass);
  } else {
    cpu::share_out(cpu::pool_of(context), policy_.workers, tiling_.slabs(),
                   [&](std::int64_t slab, int) { run_slab(pointers, slab, second_pass); });
  }
}

// In both strategies the second pass runs backwards, to start with what is freshest in cache.
void Passes::run_slab(const Pointers& pointers, std::int64_t slab,
                      const SecondPass& second_pass) const {
  std::array<Moments, kMaxSlabGroups> moments;
  std::fill_n(moments.data(), tiling_.slab_groups(), Moments{});
  for (std::int64_t index = 0; index < tiling_.slab_tiles(); ++index) {
    measure(problem_, pointers, tiling_.tile(slab, index), moments.data());
  }
  for (std::int64_t index = tiling_.slab_tiles(); index-- > 0;) {
    second_pass(tiling_.tile(slab, index), moments.data());
  }
}

void Passes::run_split(const Pointers& pointers, const Context& context,
                       const SecondPass& second_pass) const {
  const std::int64_t tiles = tiling_.slab_tiles();
  const auto moments_of = [&](std::int64_t slab, std::int64_t index) {
    return partials_.in(context.workspace) + (slab * tiles + index) * tiling_.slab_groups();
  };
  Schedule schedule({schedule_.in(context.workspace), schedule_.count}, tiles);
  cpu::parallel_for(cpu::pool_of(context), policy_.workers, [&](std::int64_t) {
    while (const std::optional<Schedule::Task> task = schedule.take()) {
      const auto [is_measured, slab, index] = *task;
      if (is_measured) {
        second_pass(tiling_.tile(slab, index), moments_of(slab, 0));
        continue;
      }
      std::fill_n(moments_of(slab, index), tiling_.slab_groups(), Moments{});
      measure(problem_, pointers, tiling_.tile(slab, index), moments_of(slab, index));
      if (!schedule.count_measured_tile(slab)) continue;
      merge_tiles(slab, moments_of(slab, 0));
      schedule.release(slab);
    }
    // Streamed stores are not ordered by the pool's own locks.
    hwy::FlushStream();
  });
}

// The first tile collects the others.
void Passes::merge_tiles(std::int64_t slab, Moments* moments) const {
  const std::int64_t present = tiling_.tile(slab, 0).groups;
  for (std::int64_t index = 1; index < tiling_.slab_tiles(); ++index) {
    const Moments* later = moments + index * tiling_.slab_groups();
    for (std::int64_t group = 0; group < present; ++group) moments[group].merge(later[group]);
  }
}

}  // namespace group_norm_op
