#include "cpu/policy.hpp"

#include <algorithm>
#include <bit>

#include <opwright/sdk/cpu/policy.hpp>

namespace gather_scatter_op {
namespace {

// Totals are hit at random, so they are best in the first-level cache. They move to the second
// where bucketing would otherwise write to too many places.
constexpr std::int64_t kSmallestTile = 4 << 10;
constexpr std::int64_t kLargestTile = 64 << 10;
constexpr std::int64_t kMostTiles = 1024;
constexpr std::int64_t kLargestDirectTile = 256 << 10;
// Enough to keep the threads of a large CPU even.
constexpr std::int64_t kTasks = 64;
// The elements of messages that pay for setting up a task.
constexpr std::int64_t kTaskSize = 256 << 10;
constexpr int kAllRowsBits = 31;

// A row costs at least as much as one vector.
std::int64_t row_cost(const Problem& problem) {
  return std::max<std::int64_t>(problem.width, cpu::kMaxLanes);
}

// Bucketing costs about as much as a narrow message. It pays by keeping the totals in the cache,
// and by giving threads work without a copy of all the totals for each.
bool prefers_direct(const Problem& problem, std::int64_t totals) {
  if (totals > kLargestDirectTile) return false;
  return problem.width <= cpu::kMaxLanes || problem.edges * row_cost(problem) < 2 * kTaskSize;
}

int choose_tile_bits(const Problem& problem, const Target& target) {
  const std::int64_t width = problem.width;
  const std::int64_t totals = problem.targets.count * width;
  const std::string_view forced = forced_strategy(target.tunables);
  if (forced == "direct" || (forced != "buckets" && prefers_direct(problem, totals)))
    return kAllRowsBits;
  const std::int64_t size =
      cpu::tile_size(target, std::clamp(totals / kMostTiles, kSmallestTile, kLargestTile));
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(size / width) | 1)) - 1;
}

std::int64_t choose_span(const Problem& problem, const Policy& policy, const Target& target) {
  const std::int64_t never = std::int64_t{problem.edges} + 1;
  // A part of a product can overflow when the whole does not.
  if (problem.reduction == Reduction::none || problem.reduction == Reduction::mul) return never;
  // Each share has totals and counts of its own. Two int32 indices bring an edge 16 bytes of the
  // workspace's limit, of which bucketing takes 13.
  const std::int64_t share_bytes = 4 * policy.tile_rows * (problem.width + std::int64_t{1});
  const std::int64_t affordable = share_bytes / (policy.is_direct() ? 12 : 3);
  // A share also clears and merges every row of its tile.
  const std::int64_t worthwhile = std::max(kTaskSize / row_cost(problem), 2 * policy.tile_rows);
  const std::int64_t span = std::max({affordable, worthwhile, problem.edges / (4 * kTasks)});
  return tunable_within(target.tunables, "SPAN", span, 1, never);
}

}  // namespace

Policy choose_policy(const Problem& problem, const Target& target) {
  const std::int64_t rows = problem.targets.count;
  const std::int64_t output_bytes = rows * problem.row_bytes();
  const std::int64_t message_bytes = problem.edges * row_cost(problem) * problem.element_bytes();
  Policy policy{.workers = cpu::worker_count(target, output_bytes + message_bytes),
                .tile_bits = choose_tile_bits(problem, target)};
  policy.tile_rows = std::min(std::int64_t{1} << policy.tile_bits, rows);
  policy.tiles = rows == 0 ? 1 : ceil_div(rows, policy.tile_rows);
  policy.span = choose_span(problem, policy, target);
  // A chunk has a count for every tile, and should have several edges for each.
  const std::int64_t chunk = ceil_div(std::int64_t{problem.edges}, policy.workers);
  policy.chunks = {problem.edges, std::max({chunk, 16 * policy.tiles, std::int64_t{4096}})};
  policy.stores = cpu::stores_for(target, policy.workers, output_bytes);
  return policy;
}

}  // namespace gather_scatter_op
