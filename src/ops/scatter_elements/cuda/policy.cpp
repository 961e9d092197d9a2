#include "ops/scatter_elements/cuda/policy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include "core/tunables.hpp"

namespace opwright::scatter_elements_op {
namespace {

// Keeps counts that kernels hold in 32 bits clear of overflow.
constexpr std::int64_t kMaxCount = 1 << 30;

SpreadPolicy spread_policy(const Job& job, const Tunables& tunables) {
  const bool is_sparse = 64 * job.layout.update_count() < job.layout.data_count();
  return {!job.functions.cell_is_element &&
          tunable_within(tunables, "SPARSE", is_sparse, 0, 1) == 1};
}

SortPolicy sort_policy(const Job& job, const Tunables& tunables) {
  const Layout& layout = job.layout;
  const bool by_rows = has_expanded_rows(layout);
  const std::int64_t width = by_rows ? layout.inner : 1;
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

std::optional<TilePolicy> tile_policy(const Job& job, const Tunables& tunables) {
  const Layout& layout = job.layout;
  const std::int64_t cell_bytes = job.functions.cell_bytes;
  const std::int64_t most_cells = job.gpu.shared_bytes_per_block / cell_bytes;
  if (layout.targets > kMaxCount) return std::nullopt;
  TilePolicy policy{};
  policy.threads = gpu::block_threads(tunables, 512, kMaxTileThreads);
  policy.columns = tunable_within(tunables, "COLUMNS", 8, 1,
                                  std::min<std::int64_t>(layout.data_inner, policy.threads));
  policy.target_ranges =
      tunable_within(tunables, "TARGET_RANGES", 1,
                     ceil_div(layout.targets, most_cells / policy.columns), layout.targets);
  const std::int64_t fit = most_cells / (layout.targets * policy.columns);
  policy.outers =
      policy.target_ranges > 1
          ? 1
          : tunable_within(
                tunables, "OUTERS", 1, 1,
                std::min<std::int64_t>({layout.data_outer, fit, policy.threads / policy.columns}));
  const std::int64_t blocks = ceil_div(layout.data_outer, policy.outers) *
                              ceil_div(layout.data_inner, policy.columns) * policy.target_ranges;
  policy.position_ranges = tunable_within(
      tunables, "POSITION_RANGES",
      std::min(2 * job.gpu.multiprocessors / blocks, layout.positions / layout.targets / 4),
      ceil_div(layout.positions, kMaxCount), layout.positions);
  if (job.reduction == Reduction::none) {
    if (layout.positions > kMaxCount) return {};
    policy.position_ranges = 1;
  }
  return policy;
}

}  // namespace

std::string to_string(const Policy& policy) {
  if (const auto* tile = std::get_if<TilePolicy>(&policy)) {
    return fmt::format(
        "STRATEGY=tile WORKGROUP_SIZE={} OUTERS={} COLUMNS={} TARGET_RANGES={} POSITION_RANGES={}",
        tile->threads, tile->outers, tile->columns, tile->target_ranges, tile->position_ranges);
  }
  if (const auto* rows = std::get_if<RowPolicy>(&policy)) {
    return fmt::format("STRATEGY=rows CAPACITY={}", rows->capacity);
  }
  if (const auto* sort = std::get_if<SortPolicy>(&policy)) {
    return fmt::format("STRATEGY=sort UNITS={} KEYS={}", sort->units_per_round,
                       sort->keys_per_round);
  }
  return fmt::format("STRATEGY=spread SPARSE={:d}", std::get<SpreadPolicy>(policy).is_sparse);
}

Policy choose_policy(const Job& job, const Tunables& tunables) {
  const Layout& layout = job.layout;
  const std::string_view strategy = forced_strategy(tunables);
  if (layout.data_count() == 0 || layout.update_count() == 0) return spread_policy(job, tunables);
  if (job.functions.fold != nullptr && (job.deterministic || strategy == "sort")) {
    return sort_policy(job, tunables);
  }
  const auto rows = row_policy(job, tunables);
  const auto tile = tile_policy(job, tunables);
  if (strategy == "spread") return spread_policy(job, tunables);
  if (strategy == "rows" && rows) return *rows;
  if (tile && (strategy == "tile" || tile->target_ranges <= 4)) return *tile;
  if (rows) return *rows;
  return spread_policy(job, tunables);
}

}  // namespace opwright::scatter_elements_op
