#include "cpu/policy.hpp"

#include <algorithm>
#include <limits>

#include <opwright/sdk/cpu/policy.hpp>
#include <opwright/sdk/workspace.hpp>

#include "cpu/tiles.hpp"

namespace scatter_elements_op {
namespace {

using cpu::Pieces;

// Elements that pay for setting up a task.
constexpr std::int64_t kTaskSize = 32 << 10;
// Totals that are hit at random should stay in the second-level cache.
constexpr std::int64_t kCachedBytes = 512 << 10;
constexpr std::int64_t kMaxShares = 64;
constexpr std::int64_t kMaxSharedTotals = 256 << 10;
// Three of these stay within the 32 bits of a slot.
constexpr std::int64_t kMaxSpan = 1 << 29;
constexpr std::int64_t kMinRowColumns = 8;
// The narrowest tiles that still read memory efficiently.
constexpr std::int64_t kMinElementTileColumns = 16;
constexpr std::int64_t kMinRowTileColumns = 256;

struct Budget {
  int workers;
  std::int64_t cached_totals;
  std::int64_t workspace_totals;
  cpu::Stores stores;
};

// Threads that would find too little to own in a small output split the positions instead. That
// regroups a float sum, so it depends on the shape alone. A float product is left whole, since a
// part of it can overflow when the whole does not.
Pieces choose_shares(const Problem& problem, const Geometry& geometry, const Target& target,
                     const Budget& budget) {
  const std::int64_t positions = geometry.positions.extent;
  const std::int64_t totals = geometry.lines.extent * geometry.targets * geometry.columns.extent;
  const bool keeps_order = problem.reduction == Reduction::none ||
                           (problem.reduction == Reduction::mul && is_floating(problem.dtype));
  if (keeps_order || !geometry.slices.empty() || totals > kMaxSharedTotals) {
    return {positions, positions};
  }
  // Each share clears and merges all the totals. A first few are worth that sooner.
  const auto with_at_least = [&](std::int64_t updates, std::int64_t most) {
    return std::min(problem.update_count() / updates, most);
  };
  std::int64_t shares = std::max(with_at_least(std::max(kTaskSize / 2, totals), 4),
                                 with_at_least(std::max(kTaskSize, 16 * totals), kMaxShares));
  if (shares <= geometry.lines.extent * ceil_div(geometry.columns.extent, kMinRowTileColumns)) {
    shares = 1;
  }
  shares = std::min(int_tunable(target.tunables, "SHARES").value_or(shares),
                    budget.workspace_totals / totals);
  return {positions, ceil_div(positions, std::max<std::int64_t>(shares, 1))};
}

Tiling whole(const Geometry& geometry) {
  const auto one_piece = [](std::int64_t extent) { return Pieces(extent, extent); };
  return {one_piece(geometry.lines.extent), one_piece(geometry.targets),
          one_piece(geometry.columns.extent), false};
}

// Lines and columns split for free. Targets come last, since every range of them reads all indices.
Tiling choose_tiling(const Problem& problem, const Geometry& geometry, const Budget& budget,
                     bool by_rows) {
  const std::int64_t targets = geometry.targets;
  const std::int64_t lines = geometry.slice_count() * geometry.lines.extent;
  const std::int64_t line_tasks = ceil_div(budget.workers, lines);
  const std::int64_t scratch = std::min(budget.workspace_totals / budget.workers, kMaxSpan);
  const bool output_will_do =
      total_dtype(problem) == problem.dtype && problem.reduction != Reduction::mean;
  const bool is_sparse = output_will_do && 8 * geometry.positions.extent < targets;
  Tiling tiling{};

  std::int64_t width = ceil_div(geometry.columns.extent, line_tasks);
  if (!is_sparse) width = std::min(width, budget.cached_totals / targets);
  width = std::max(width, by_rows ? kMinRowTileColumns : kMinElementTileColumns);
  tiling.columns = Pieces(geometry.columns.extent, std::min(width, scratch), cpu::kMaxLanes);
  width = tiling.columns.length();
  // A narrow strip of the output would crowd into a few sets of the cache, and totals that stay in
  // the cache can be streamed out.
  const bool streams_totals =
      budget.stores == cpu::Stores::streamed && targets * width <= budget.cached_totals;
  tiling.in_output = output_will_do &&
                     (is_sparse || (!streams_totals && (by_rows || tiling.columns.count() == 1)));
  // An update to what has been streamed must wait for memory.
  if (!tiling.in_output || 256 * geometry.positions.extent < targets) tiling.stores = budget.stores;

  // Picking a range's elements out costs as much as applying them all, unless that misses the
  // cache.
  const bool is_worth_ranges = by_rows || is_sparse || targets * width > budget.cached_totals;
  const std::int64_t ranges = is_worth_ranges ? ceil_div(line_tasks, tiling.columns.count()) : 1;
  const std::int64_t most = tiling.in_output ? kMaxSpan / geometry.target_stride : scratch / width;
  tiling.targets = Pieces(targets, std::min(ceil_div(targets, ranges), most));

  const std::int64_t line_size = (targets + geometry.positions.extent) * width;
  const std::int64_t task_size = std::min({kTaskSize, budget.cached_totals, scratch});
  tiling.lines = Pieces(geometry.lines.extent,
                        std::min({task_size / line_size, ceil_div(lines, budget.workers),
                                  kMaxSpan / geometry.lines.stride.data}));
  return tiling;
}

}  // namespace

Policy choose_policy(const Problem& problem, const Geometry& geometry, const Target& target) {
  const std::int64_t element_bytes = size_of(problem.dtype);
  const std::int64_t total_bytes =
      size_of(total_dtype(problem)) +
      (problem.reduction == Reduction::mean ? sizeof(std::int64_t) : 0);
  const std::int64_t update_bytes = element_bytes + size_of(problem.index_dtype);
  const std::int64_t data_bytes = problem.data_count() * element_bytes;
  const int workers =
      cpu::worker_count(target, 2 * data_bytes + problem.update_count() * update_bytes);
  // The other half of the workspace covers the row targets, and rounding.
  const Budget budget{.workers = workers,
                      .cached_totals = cpu::tile_size(target, kCachedBytes / total_bytes),
                      .workspace_totals = problem.workspace_limit / 2 / total_bytes,
                      .stores = cpu::stores_for(target, workers, data_bytes)};

  Policy policy{.workers = budget.workers,
                .tile_size = budget.cached_totals,
                .shares = choose_shares(problem, geometry, target, budget)};
  const auto tiling = [&](bool by_rows) {
    return policy.shares.count() > 1 ? whole(geometry)
                                     : choose_tiling(problem, geometry, budget, by_rows);
  };
  policy.by_elements = tiling(false);
  const bool can_find_rows = geometry.columns.stride.index <= 1 &&
                             geometry.targets <= std::numeric_limits<std::int32_t>::max();
  if (can_find_rows && geometry.columns.extent >= kMinRowColumns &&
      forced_strategy(target.tunables) != "elements") {
    policy.by_rows = tiling(true);
  }
  return policy;
}

}  // namespace scatter_elements_op
