#include "cuda/policy.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include <opwright/sdk/tunables.hpp>

#include "cuda/estimate.hpp"

namespace scatter_elements_op {
namespace {

// Keeps counts that kernels hold in 32 bits clear of overflow.
constexpr std::int64_t kMaxCount = 1 << 30;
// Beyond this a column's sum would gather too much rounding.
constexpr std::int64_t kMostInOrder = 1 << 14;
// Cells and updates.
constexpr std::int64_t kLeastTileWork = 2048;

SpreadPolicy spread_policy(const Job& job, const Tunables& tunables, bool is_in_order = false) {
  const SpreadPolicy dense{.is_sparse = false, .is_in_order = is_in_order};
  const SpreadPolicy sparse{.is_sparse = true, .is_in_order = is_in_order};
  if (job.functions.cell_is_element) return dense;
  const bool is_faster = estimate_ns(job, sparse) < estimate_ns(job, dense);
  return tunable_within(tunables, "SPARSE", is_faster, 0, 1) == 1 ? sparse : dense;
}

SortPolicy sort_policy(const Job& job, const Tunables& tunables) {
  const Layout& layout = job.layout;
  const bool by_rows = has_expanded_rows(layout);
  const std::int64_t width = unit_width(layout);
  const std::int64_t keys = by_rows ? layout.data_outer * layout.targets : layout.data_count();
  // Four words in the sort, about one in its scratch, and the carries of all levels.
  const std::int64_t unit_bytes = 20 + width * job.functions.cell_bytes / (FoldParams::kRun / 2);
  const std::int64_t most_units =
      std::min({layout.update_count() / width, kMaxCount, job.spare_workspace / unit_bytes});
  const std::int64_t most_keys = std::min<std::int64_t>(keys, UINT32_MAX);
  const auto per_round = [&](std::string_view name, std::int64_t most) {
    return ceil_div(most, tunable_within(tunables, name, 1, 1, 16));
  };
  return {static_cast<int>(per_round("UNIT_ROUNDS", std::max<std::int64_t>(most_units, 1))),
          static_cast<unsigned>(per_round("KEY_ROUNDS", most_keys))};
}

std::optional<RowPolicy> row_policy(const Job& job, const Tunables& tunables) {
  const Layout& layout = job.layout;
  const auto is_whole_vectors = [](std::int64_t bytes) { return bytes % gpu::kVectorBytes == 0; };
  const bool indices_fit =
      layout.inner_stride == 0 ||
      (layout.inner_stride == 1 && is_whole_vectors(layout.inner * layout.index_bytes) &&
       is_whole_vectors(layout.position_stride * layout.index_bytes) &&
       is_whole_vectors(layout.outer_stride * layout.index_bytes));
  const std::int64_t rows = layout.outer * layout.positions;
  if (!indices_fit || layout.outer != layout.data_outer || layout.inner != layout.data_inner ||
      !is_whole_vectors(layout.inner * job.element_bytes()) || rows > kMaxCount ||
      layout.inner > kMaxCount) {
    return std::nullopt;
  }
  // Room for six deviations above the mean, if targets are drawn evenly.
  const double mean = static_cast<double>(layout.positions) / static_cast<double>(layout.targets);
  const auto wanted = static_cast<std::int64_t>(mean + 6 * std::sqrt(mean)) + 8;
  const std::int64_t room = (job.spare_workspace - rows) / (4 * layout.outer * layout.targets) - 1;
  if (room < 4) return std::nullopt;
  const std::int64_t capacity =
      tunable_within(tunables, "CAPACITY", round_up(wanted, 4), 4, std::min(room, kMaxCount));
  return RowPolicy{static_cast<int>(capacity / 4 * 4)};
}

// The tile with these columns and at least this many ranges of each kind, if one fits.
std::optional<TilePolicy> tile_with(const Job& job, std::int64_t columns,
                                    std::int64_t target_ranges, std::int64_t position_ranges,
                                    const Tunables& tunables) {
  const Layout& layout = job.layout;
  const gpu::Properties& gpu = job.gpu;
  const int most_threads = gpu::block_threads(tunables, kMaxTileThreads, kMaxTileThreads);
  columns = tunable_within(tunables, "COLUMNS", columns, 1,
                           std::min<std::int64_t>(layout.data_inner, most_threads));
  const std::int64_t most_rows = gpu.shared_bytes_per_block / job.functions.cell_bytes / columns;
  target_ranges = tunable_within(tunables, "TARGET_RANGES", target_ranges,
                                 ceil_div(layout.targets, most_rows), layout.targets);
  position_ranges =
      tunable_within(tunables, "POSITION_RANGES", position_ranges, 1, layout.positions);
  const std::int64_t targets = ceil_div(layout.targets, target_ranges);
  const std::int64_t positions = ceil_div(layout.positions, position_ranges);
  if (layout.targets > kMaxCount || positions > kMaxCount) return std::nullopt;

  // Short rows are taken several to a block, so that its set-up is spread over enough work.
  const std::int64_t work = (targets + positions) * columns;
  const std::int64_t most_outers =
      target_ranges > 1
          ? 1
          : std::min({layout.data_outer, most_rows / targets, most_threads / columns});
  const std::int64_t outers =
      tunable_within(tunables, "OUTERS",
                     std::min({kLeastTileWork / work, layout.data_outer / gpu.multiprocessors,
                               gpu::kWarpSize / columns}),
                     1, most_outers);
  TilePolicy policy{0, static_cast<int>(outers), static_cast<int>(columns), target_ranges,
                    position_ranges};

  // The smallest blocks that still fill a multiprocessor, since warps that share cells contend.
  const std::int64_t tile_bytes = outers * targets * columns * job.functions.cell_bytes;
  const std::int64_t side_by_side = std::clamp<std::int64_t>(
      gpu.shared_bytes_per_multiprocessor / (tile_bytes + gpu::kReservedSharedBytes), 1,
      ceil_div(tile_count(layout, policy), gpu.multiprocessors));
  // A small call ends sooner if each thread has less to do.
  const std::int64_t quick = std::min<std::int64_t>(ceil_div(outers * work, 2), kThreads);
  const std::int64_t wanted =
      std::min(ceil_div(kMaxTileThreads, side_by_side),
               std::max(ceil_div(outers * work, 16), side_by_side > 1 ? 0 : quick));
  const int threads = gpu::block_threads(
      tunables, static_cast<int>(std::bit_ceil<std::uint64_t>(wanted)), kMaxTileThreads);
  policy.threads = std::max(threads, round_up(policy.outers * policy.columns, gpu::kWarpSize));
  return policy;
}

std::optional<TilePolicy> tile_policy(const Job& job, const Tunables& tunables) {
  std::optional<TilePolicy> best;
  const auto consider = [&](const std::optional<TilePolicy>& other) {
    if (other && (!best || estimate_ns(job, *other) < estimate_ns(job, *best))) best = other;
  };
  for (const std::int64_t most_columns : {256, 128, 32, 16, 8, 4, 2, 1}) {
    const std::int64_t columns =
        ceil_div(job.layout.data_inner, ceil_div(job.layout.data_inner, most_columns));
    const auto plain = tile_with(job, columns, 1, 1, tunables);
    consider(plain);
    // More blocks, to fill the GPU or to even out its waves.
    const std::int64_t ranges = plain ? plain->target_ranges : 1;
    const std::int64_t blocks = plain ? tile_count(job.layout, *plain) : 1;
    for (const int per_multiprocessor : {1, 2, 4}) {
      const std::int64_t factor = per_multiprocessor * job.gpu.multiprocessors / blocks;
      if (factor < 2) continue;
      consider(tile_with(job, columns, ranges * factor, 1, tunables));
      consider(tile_with(job, columns, ranges, factor, tunables));
      consider(tile_with(job, columns, ranges, ceil_div(factor, 8), tunables));
      consider(tile_with(job, columns, ranges * 8, ceil_div(factor, 8), tunables));
    }
  }
  return best;
}

Policy ordered_policy(const Job& job, const Tunables& tunables) {
  const std::string_view strategy = forced_strategy(tunables);
  const SortPolicy sort = sort_policy(job, tunables);
  if (strategy == "sort" || job.layout.positions > kMostInOrder) return sort;
  const SpreadPolicy spread = spread_policy(job, tunables, true);
  if (strategy == "spread" || estimate_ns(job, spread) < estimate_ns(job, sort)) return spread;
  return sort;
}

}  // namespace

std::string to_string(const Policy& policy) {
  if (const auto* tile = std::get_if<TilePolicy>(&policy)) {
    return policy_text({{"STRATEGY", "tile"},
                        {"WORKGROUP_SIZE", tile->threads},
                        {"OUTERS", tile->outers},
                        {"COLUMNS", tile->columns},
                        {"TARGET_RANGES", tile->target_ranges},
                        {"POSITION_RANGES", tile->position_ranges}});
  }
  if (const auto* rows = std::get_if<RowPolicy>(&policy)) {
    return policy_text({{"STRATEGY", "rows"}, {"CAPACITY", rows->capacity}});
  }
  if (const auto* sort = std::get_if<SortPolicy>(&policy)) {
    return policy_text(
        {{"STRATEGY", "sort"}, {"UNITS", sort->units_per_round}, {"KEYS", sort->keys_per_round}});
  }
  return policy_text(
      {{"STRATEGY", "spread"}, {"SPARSE", std::get<SpreadPolicy>(policy).is_sparse}});
}

Policy choose_policy(const Job& job, const Tunables& tunables) {
  const Layout& layout = job.layout;
  const std::string_view strategy = forced_strategy(tunables);
  if (layout.data_count() == 0 || layout.update_count() == 0) return spread_policy(job, tunables);
  if (job.functions.fold != nullptr && (job.deterministic || strategy == "sort")) {
    return ordered_policy(job, tunables);
  }
  Policy best = spread_policy(job, tunables);
  if (strategy == "spread") return best;
  const auto rows = row_policy(job, tunables);
  if (strategy == "rows" && rows) return *rows;
  const auto tile = tile_policy(job, tunables);
  if (strategy == "tile" && tile) return *tile;

  double least = estimate_ns(job, std::get<SpreadPolicy>(best));
  if (rows && estimate_ns(job, *rows) < least) {
    best = *rows;
    least = estimate_ns(job, *rows);
  }
  if (tile && estimate_ns(job, *tile) < least) best = *tile;
  return best;
}

}  // namespace scatter_elements_op
