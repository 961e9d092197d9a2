// Cuts a call into tiles and shares them among threads. The tiles, and the order in which their
// moments merge, follow from the shape alone, so the thread count does not change a bit.
#include <algorithm>
#include <array>

#include <opwright/sdk/cpu/parallel.hpp>
#include <opwright/sdk/cpu/pieces.hpp>
#include <opwright/sdk/cpu/policy.hpp>
#include <opwright/sdk/workspace.hpp>

#include "cpu/tiles.hpp"

namespace group_norm_op {
namespace {

using cpu::Pieces;

// Beyond this many along the pixels, tiles grow instead, to keep the merge short.
constexpr std::int64_t kMaxPixelTiles = 256;
// Bounds the moments that a task keeps on its stack.
constexpr std::int64_t kMaxSlabGroups = 512;
// What each thread measures before it normalises: soon enough to find that in a near cache.
constexpr std::int64_t kRoundBytes = 1 << 20;

// A slab is the tiles that between them hold some whole groups of one sample.
class Tiling {
 public:
  Tiling(const Problem& problem, std::int64_t tile_size)
      : group_channels_(problem.group_channels()) {
    if (problem.element_count() == 0) return;
    const std::int64_t max_channels =
        std::min(tile_size / (problem.channels_last ? 1 : problem.pixels), kMaxTileChannels);
    groups_ = Pieces(problem.groups, std::min(max_channels / group_channels_, kMaxSlabGroups));
    channels_ = Pieces(slab_groups() * group_channels_, max_channels);
    const std::int64_t max_pixels =
        std::max(tile_size / channels_.length(), ceil_div(problem.pixels, kMaxPixelTiles));
    pixels_ = Pieces(problem.pixels, max_pixels, cpu::kMaxLanes);
    slabs_ = problem.samples * groups_.count();
    slab_size_ = slab_groups() * problem.group_size();
  }

  std::int64_t slabs() const { return slabs_; }
  std::int64_t slab_tiles() const { return channels_.count() * pixels_.count(); }
  /// The last slab of a sample may have fewer.
  std::int64_t slab_groups() const { return groups_.length(); }
  std::int64_t slab_size() const { return slab_size_; }

  Tile tile(std::int64_t slab, std::int64_t index) const {
    const cpu::Range groups = groups_.take(slab);
    const cpu::Range pixels = pixels_.take(index);
    const cpu::Range channels = channels_[index];
    return {.sample = slab,
            .first_channel = groups.first * group_channels_ + channels.first,
            .channels = std::min(channels.count, groups.count * group_channels_),
            .first_pixel = pixels.first,
            .pixels = pixels.count,
            .groups = groups.count};
  }

 private:
  std::int64_t group_channels_;
  std::int64_t slab_size_ = 1;
  std::int64_t slabs_ = 0;
  Pieces groups_;
  Pieces channels_;
  Pieces pixels_;
};

struct Policy {
  /// Whether threads share each slab, or take whole ones.
  bool split;
  int workers;
  std::int64_t tile_size;
  /// When split, the slabs that are measured before any is normalised.
  std::int64_t round_slabs;
  cpu::Stores stores;
};

// With channels last a tile starts by filling tables, so it is larger while that leaves enough
// tiles.
std::int64_t usual_tile_size(const Problem& problem) {
  constexpr std::int64_t kLeast = 32 << 10;
  constexpr std::int64_t kEnoughTiles = 16;
  if (!problem.channels_last) return kLeast;
  return std::clamp(problem.element_count() / kEnoughTiles, kLeast, 4 * kLeast);
}

Policy choose_policy(const Problem& problem, const Target& target) {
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

class CpuPlan final : public Plan {
 public:
  CpuPlan(const Problem& problem, const Policy& policy)
      : problem_(problem), policy_(policy), tiling_(problem, policy.tile_size) {
    if (!policy.split) return;
    partials_ =
        layout_.add<Moments>(policy.round_slabs * tiling_.slab_tiles() * tiling_.slab_groups());
  }

  std::string policy() const override {
    return policy_text({{"STRATEGY", policy_.split ? "split" : "fused"},
                        {"WORKERS", policy_.workers},
                        {"TILE_SIZE", policy_.tile_size},
                        {"STREAM", policy_.stores == cpu::Stores::streamed}});
  }

  std::size_t workspace_size() const override { return layout_.size(); }

  void run(const Pointers& pointers, const Context& context) const override {
    if (policy_.split) {
      for (std::int64_t first = 0; first < tiling_.slabs(); first += policy_.round_slabs) {
        run_round(pointers, context, first, std::min(policy_.round_slabs, tiling_.slabs() - first));
      }
    } else {
      cpu::share_out(cpu::pool_of(context), policy_.workers, tiling_.slabs(),
                     [&](std::int64_t slab, int) { run_slab(pointers, slab); });
    }
  }

 private:
  // In both strategies the second pass runs backwards, to start with what is freshest in cache.
  void run_slab(const Pointers& pointers, std::int64_t slab) const {
    std::array<Moments, kMaxSlabGroups> moments;
    std::fill_n(moments.data(), tiling_.slab_groups(), Moments{});
    for (std::int64_t index = 0; index < tiling_.slab_tiles(); ++index) {
      measure(problem_, pointers, tiling_.tile(slab, index), moments.data());
    }
    for (std::int64_t index = tiling_.slab_tiles(); index-- > 0;) {
      normalise(problem_, pointers, tiling_.tile(slab, index), moments.data(), policy_.stores);
    }
  }

  void run_round(const Pointers& pointers, const Context& context, std::int64_t first_slab,
                 std::int64_t slabs) const {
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
      normalise(problem_, pointers, tile_of(item), moments_of(item - item % tiles), policy_.stores);
    });
  }

  Problem problem_;
  Policy policy_;
  Tiling tiling_;
  WorkspaceLayout layout_;
  WorkspaceArray<Moments> partials_;
};

class CpuInstance final : public Instance {
 public:
  std::vector<Tunables> candidates(const Tensors& /*tensors*/,
                                   const Attributes& /*attributes*/) const override {
    return {{}, {{"STRATEGY", "fused"}}, {{"STRATEGY", "split"}}};
  }

  std::unique_ptr<Plan> plan(const Tensors& tensors, const Attributes& attributes,
                             const Target& target) const override {
    const Problem problem = problem_of(tensors, attributes);
    return std::make_unique<CpuPlan>(problem, choose_policy(problem, target));
  }
};

}  // namespace

std::unique_ptr<Instance> cpu_instance(const Attributes& /*attributes*/, Device /*device*/) {
  return std::make_unique<CpuInstance>();
}

}  // namespace group_norm_op
