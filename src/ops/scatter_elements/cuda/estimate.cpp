#include "ops/scatter_elements/cuda/estimate.hpp"

#include <algorithm>
#include <cmath>

namespace opwright::scatter_elements_op {
namespace {

// Nanoseconds on an H100. Rates are for one multiprocessor, so they carry over to smaller GPUs.
constexpr double kLaunch = 1300;
constexpr double kByte = 0.044;
constexpr double kTile = 100;
constexpr double kTileUpdate = 0.42;
constexpr double kTileCell = 0.2;
constexpr double kScatteredAtomic = 1.7;
// One atomic after another on the same cell.
constexpr double kSwap = 60;
constexpr double kGlobalAtomic = 10;
constexpr double kGlobalSwap = 500;
// Each update takes this over the root of the number of cells, if that is longer.
constexpr double kContention = 4;
// One row of a bucket, for a thread with nothing else to hide its latency behind.
constexpr double kGatheredRow = 200;

double real(std::int64_t count) { return static_cast<double>(count); }

double moving(const Job& job, double bytes) { return bytes * kByte / job.gpu.multiprocessors; }

double floor_ns(const Job& job) {
  const Layout& layout = job.layout;
  const std::int64_t indices =
      layout.update_count() / (has_expanded_rows(layout) ? layout.inner : 1);
  return moving(job, real((2 * layout.data_count() + layout.update_count()) * job.element_bytes() +
                          indices * layout.index_bytes));
}

// How many atomics an update takes.
double tries(const Job& job) {
  return job.reduction == Reduction::mul ? 3 : job.reduction == Reduction::mean ? 2 : 1;
}

bool is_looped_in_shared_memory(const Job& job) {
  const bool is_sum = job.reduction == Reduction::add || job.reduction == Reduction::mean;
  return job.reduction == Reduction::mul || (is_sum && job.dtype != DType::int32);
}

// Making global cells and finishing them.
double global_cells_ns(const Job& job) {
  if (job.functions.cell_is_element) return kLaunch;
  return 2 * kLaunch + moving(job, 3 * real(job.layout.data_count()) * job.functions.cell_bytes);
}

}  // namespace

double estimate_ns(const Job& job, const SpreadPolicy& policy) {
  const Layout& layout = job.layout;
  // The atomics of an expanded row share their cache lines.
  const double sharing =
      has_expanded_rows(layout) ? real(std::min<std::int64_t>(layout.inner, 4)) : 1;
  const double each = std::max(kScatteredAtomic / job.gpu.multiprocessors,
                               kContention / std::sqrt(real(layout.data_count())));
  const double misses =
      2 * layout.data_count() * job.functions.cell_bytes > job.gpu.l2_bytes ? 1.5 : 1;
  const double atomics = real(layout.update_count()) * each * tries(job) * misses / sharing;
  const double copy = moving(job, 2 * real(layout.data_count() * job.element_bytes()));
  return policy.is_sparse ? copy + 3 * (kLaunch + atomics)
                          : std::max(floor_ns(job), copy + atomics) + global_cells_ns(job);
}

double estimate_ns(const Job& job, const TilePolicy& policy) {
  const Layout& layout = job.layout;
  const double lanes = policy.outers * policy.columns;
  const double updates = lanes * real(ceil_div(layout.positions, policy.position_ranges));
  const double cells = lanes * real(ceil_div(layout.targets, policy.target_ranges));
  // Columns that are a thin slice of each row use little of the cache lines that they touch.
  const double slice_bytes = real(policy.columns * job.element_bytes());
  const double waste = policy.columns == layout.data_inner ? 1 : 1 + 12 / slice_bytes;
  const std::int64_t turns = ceil_div(tile_count(layout, policy), job.gpu.multiprocessors);
  const double busy = real(turns) * (kTile + (updates * kTileUpdate + cells * kTileCell) * waste);
  // A tile's warps queue for its cells, where an atomic is a loop of compare and swap.
  const double queueing =
      is_looped_in_shared_memory(job) ? updates * kSwap / std::min(cells, 32.0 * 32) : 0;
  // Near the floor, the less busy of two tiles still wins; as does the one with smaller blocks.
  const double time = std::max({floor_ns(job), busy, queueing}) + busy / 8 + policy.threads / 8.0;
  if (policy.position_ranges == 1) return time;

  const double merged = real(tile_count(layout, policy)) * std::min(cells, updates);
  const double merging =
      std::max(merged * kScatteredAtomic / 4 / job.gpu.multiprocessors * tries(job),
               real(policy.position_ranges) *
                   (job.reduction == Reduction::mul ? kGlobalSwap : kGlobalAtomic));
  return time + merging + global_cells_ns(job);
}

double estimate_ns(const Job& job, const RowPolicy& /*policy*/) {
  const Layout& layout = job.layout;
  const double whole_rows =
      std::max(1.15 * floor_ns(job), kGatheredRow * real(layout.positions) / real(layout.targets)) +
      4 * kLaunch;
  if (has_expanded_rows(layout)) return whole_rows;
  // Only the GPU learns whether dense indices have one target in each row.
  return std::sqrt(whole_rows * (estimate_ns(job, SpreadPolicy{}) + 3 * kLaunch));
}

}  // namespace opwright::scatter_elements_op
