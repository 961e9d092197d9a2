#include "cpu/passes.hpp"

#include <array>

#include <opwright/sdk/cpu/parallel.hpp>
#include <opwright/sdk/cpu/policy.hpp>

namespace group_norm_op {
namespace {

// What each thread measures before it normalises: soon enough to find that in a near cache.
constexpr std::int64_t kRoundBytes = 1 << 20;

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
  bool split = workers > 1 && (!is_balanced || slab_bytes > kRoundBytes);
  const std::string_view forced = forced_strategy(target.tunables);
  if (forced == "split" || forced == "fused") split = forced == "split";
  const bool y_holds_sum = problem.skip != Skip::none && !problem.has_sum;
  return {.split = split && tiling.slab_tiles() > 1,
          .workers = workers,
          .tile_size = tile_size,
          .round_slabs = Pieces(tiling.slabs(), workers * kRoundBytes / slab_bytes).length(),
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
      workspace.add<Moments>(policy_.round_slabs * tiling_.slab_tiles() * tiling_.slab_groups());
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
    for (std::int64_t first = 0; first < tiling_.slabs(); first += policy_.round_slabs)
      run_round(pointers, context, first, second_pass);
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

void Passes::run_round(const Pointers& pointers, const Context& context, std::int64_t first_slab,
                       const SecondPass& second_pass) const {
  const std::int64_t slabs = std::min(policy_.round_slabs, tiling_.slabs() - first_slab);
  ThreadPool& pool = cpu::pool_of(context);
  const std::int64_t tiles = tiling_.slab_tiles();
  const std::int64_t groups = tiling_.slab_groups();
  const auto tile_of = [&](std::int64_t item) {
    return tiling_.tile(first_slab + item / tiles, item % tiles);
  };
  const auto moments_of = [&](std::int64_t item) {
    return partials_.in(context.workspace) + item * groups;
  };

  cpu::share_out(pool, policy_.workers, slabs * tiles, [&](std::int64_t item, int) {
    std::fill_n(moments_of(item), groups, Moments{});
    measure(problem_, pointers, tile_of(item), moments_of(item));
  });
  // The first tile of each slab collects the others.
  for (std::int64_t first = 0; first < slabs * tiles; first += tiles) {
    const std::int64_t present = tile_of(first).groups;
    for (std::int64_t item = first + 1; item < first + tiles; ++item) {
      for (std::int64_t group = 0; group < present; ++group) {
        moments_of(first)[group].merge(moments_of(item)[group]);
      }
    }
  }
  cpu::share_out(pool, policy_.workers, slabs * tiles, [&](std::int64_t from_end, int) {
    const std::int64_t item = slabs * tiles - 1 - from_end;
    second_pass(tile_of(item), moments_of(item - item % tiles));
  });
}

}  // namespace group_norm_op
