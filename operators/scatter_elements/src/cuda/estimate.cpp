#include "cuda/estimate.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace scatter_elements_op {
namespace {

// Nanoseconds on an H100, fitted to the policies of 562 problems, where the least estimate came
// within 2% of the fastest on average. Rates are for one multiprocessor, so they carry over to
// smaller GPUs.
constexpr double kLaunch = 984;
constexpr double kByte = 0.044;

constexpr double kTile = 114;
constexpr double kTileUpdate = 0.354;
constexpr double kTileCell = 0.165;
// The same for one thread, which waits for its loads.
constexpr double kThreadUpdate = 100;
constexpr double kThreadCell = 140;
// For each cell's worth of a sector that a thin tile leaves unused.
constexpr double kUnusedCell = 0.113;
constexpr double kMergedCell = 0.138;
// One atomic after another on the same cell.
constexpr double kSwap = 187;
// What a sum with no private copies stands to lose, for each position, if its targets prove skewed.
constexpr double kSkew = 1.26;
constexpr double kMostSkew = 7000;
constexpr double kGlobalAtomic = 2.25;
constexpr double kGlobalSwap = 163;

constexpr double kSpread = 2000;
constexpr double kScatteredAtomic = 2.02;
constexpr double kAdjacentAtomic = 0.57;
// Each update takes this over the root of the number of cells, if that is longer.
constexpr double kContention = 1.9;
// Sparse cells are in no cache, and are walked three times.
constexpr double kSparseFactor = 4;
constexpr double kSparsePass = 3800;
// How likely dense indices are to have one target in each row, which only the GPU learns.
constexpr double kRowsLikelihood = 0.5;

constexpr double kRows = 15000;
constexpr double kListedRow = 7;
constexpr double kBucket = 1;
// One row of a bucket, for a thread with nothing else to hide its latency behind.
constexpr double kGatheredRow = 290;

// A round that one block sorts, and any other.
constexpr double kSmallSort = 14000;
constexpr double kSort = 51000;
constexpr double kSortedByte = 1.22;

double real(std::int64_t count) { return static_cast<double>(count); }

double moving(const Job& job, double bytes) { return bytes * kByte / job.gpu.multiprocessors; }

double floor_ns(const Job& job) {
  const Layout& layout = job.layout;
  const std::int64_t indices = layout.update_count() / unit_width(layout);
  return moving(job, real((2 * layout.data_count() + layout.update_count()) * job.element_bytes() +
                          indices * layout.index_bytes));
}

double by_row_or_not(const Layout& layout, double by_row, double otherwise) {
  if (has_expanded_rows(layout)) return by_row;
  return std::pow(by_row, kRowsLikelihood) * std::pow(otherwise, 1 - kRowsLikelihood);
}

// How many atomics an update takes.
double tries(const Job& job) {
  return job.reduction == Reduction::mul ? 2.67 : job.reduction == Reduction::mean ? 1.6 : 1;
}

bool is_float_sum(const Job& job) {
  return is_floating(job.dtype) &&
         (job.reduction == Reduction::add || job.reduction == Reduction::mean);
}

// Making global cells and finishing them.
double global_cells_ns(const Job& job) {
  if (job.functions.cell_is_element) return kLaunch;
  return 2 * kLaunch + moving(job, 3 * real(job.layout.data_count()) * job.functions.cell_bytes);
}

}  // namespace

double estimate_ns(const Job& job, const SpreadPolicy& policy) {
  const Layout& layout = job.layout;
  const double scattered =
      std::max(kScatteredAtomic * (policy.is_sparse ? kSparseFactor : 1) / job.gpu.multiprocessors,
               kContention / std::sqrt(real(layout.data_count())));
  // The atomics of a row with one target share their sectors.
  const double sharing = real(std::min<std::int64_t>(layout.inner, 32 / job.functions.cell_bytes));
  const double adjacent = std::max(kAdjacentAtomic / job.gpu.multiprocessors, scattered / sharing);
  const double each = by_row_or_not(layout, adjacent, scattered);
  const double waiting = policy.is_in_order ? real(layout.positions) * kThreadUpdate : 0;
  const double atomics = std::max(real(layout.update_count()) * each, waiting) * tries(job);
  const double copy = moving(job, 2 * real(layout.data_count() * job.element_bytes()));
  return kSpread + (policy.is_sparse
                        ? copy + 3 * (kSparsePass + atomics)
                        : std::max(floor_ns(job), copy + atomics) + global_cells_ns(job));
}

double estimate_ns(const Job& job, const SortPolicy& policy) {
  constexpr std::int64_t kOneBlock = 4096;
  const Layout& layout = job.layout;
  const std::int64_t units = layout.update_count() / unit_width(layout);
  const double key_bytes = real(ceil_div(std::bit_width(policy.keys_per_round), 8));
  return real(ceil_div(units, policy.units_per_round)) * (units > kOneBlock ? kSort : kSmallSort) +
         real(units) * key_bytes * kSortedByte / job.gpu.multiprocessors + floor_ns(job) +
         global_cells_ns(job);
}

double estimate_ns(const Job& job, const TilePolicy& policy) {
  const Layout& layout = job.layout;
  const double lanes = policy.outers * policy.columns;
  const double updates = lanes * real(ceil_div(layout.positions, policy.position_ranges));
  const double cells = lanes * real(ceil_div(layout.targets, policy.target_ranges));
  // Columns that are a thin slice of each row use little of the cache lines that they touch.
  const double slice_bytes = real(policy.columns * job.element_bytes());
  const double waste = policy.columns == layout.data_inner ? 1 : 1 + 11 / slice_bytes;
  const double unused =
      policy.columns == layout.data_inner ? 0 : std::max(32 / slice_bytes - 1, 0.0);
  const std::int64_t turns = ceil_div(tile_count(layout, policy), job.gpu.multiprocessors);
  const double busy = real(turns) * (kTile + (updates * kTileUpdate + cells * kTileCell) * waste +
                                     cells * unused * kUnusedCell);
  // A tile's warps queue for its cells, where an atomic is a loop of compare and swap.
  const double queueing = is_float_sum(job) || job.reduction == Reduction::mul
                              ? updates * kSwap / std::min(cells, 32.0 * 32)
                              : 0;
  const double waiting = (updates * kThreadUpdate + cells * kThreadCell) / policy.threads;
  const bool risks_skew = is_float_sum(job) && policy.position_ranges == 1;
  const double skew = risks_skew ? std::min(real(layout.positions) * kSkew, kMostSkew) : 0;
  // Near the floor, the less busy of two tiles still wins; as does the one with smaller blocks.
  const double time =
      std::max({floor_ns(job), busy, queueing, waiting}) + skew + busy / 5 + policy.threads / 10.0;
  if (policy.position_ranges == 1) return time;

  const double merged = real(tile_count(layout, policy)) * std::min(cells, updates);
  const double merging =
      std::max(merged * kMergedCell / job.gpu.multiprocessors * tries(job),
               real(policy.position_ranges) *
                   (job.reduction == Reduction::mul ? kGlobalSwap : kGlobalAtomic));
  return time + merging + global_cells_ns(job);
}

double estimate_ns(const Job& job, const RowPolicy& /*policy*/) {
  const Layout& layout = job.layout;
  const double listing = real(layout.outer) *
                         (real(layout.positions) * kListedRow + real(layout.targets) * kBucket) /
                         job.gpu.multiprocessors;
  const double waiting = kGatheredRow * real(layout.positions) / real(layout.targets);
  return by_row_or_not(layout, kRows + std::max(floor_ns(job) + listing, waiting),
                       estimate_ns(job, SpreadPolicy{}) + 3 * kLaunch);
}

}  // namespace scatter_elements_op
