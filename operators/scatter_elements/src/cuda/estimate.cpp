#include "cuda/estimate.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace scatter_elements_op {
namespace {

// How likely dense indices are to have one target in each row, which only the GPU learns.
constexpr double kRowsLikelihood = 0.5;

double real(std::int64_t count) { return static_cast<double>(count); }

double moving(const Job& job, double bytes) {
  return bytes * job.costs.byte / job.gpu.multiprocessors;
}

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
  if (job.reduction == Reduction::mul) return job.costs.mul_tries;
  return job.reduction == Reduction::mean ? job.costs.mean_tries : 1;
}

bool is_float_sum(const Job& job) {
  return is_floating(job.dtype) &&
         (job.reduction == Reduction::add || job.reduction == Reduction::mean);
}

// Making global cells and finishing them.
double global_cells_ns(const Job& job) {
  if (job.functions.cell_is_element) return job.costs.launch;
  return 2 * job.costs.launch +
         moving(job, 3 * real(job.layout.data_count()) * job.functions.cell_bytes);
}

}  // namespace

double estimate_ns(const Job& job, const SpreadPolicy& policy) {
  const Layout& layout = job.layout;
  const Costs& costs = job.costs;
  const double scattered =
      std::max(costs.scattered_atomic * (policy.is_sparse ? costs.sparse_factor : 1) /
                   job.gpu.multiprocessors,
               costs.contention / std::sqrt(real(layout.data_count())));
  // The atomics of a row with one target share their sectors.
  const double sharing = real(std::min<std::int64_t>(layout.inner, 32 / job.functions.cell_bytes));
  const double adjacent =
      std::max(costs.adjacent_atomic / job.gpu.multiprocessors, scattered / sharing);
  const double each = by_row_or_not(layout, adjacent, scattered);
  const double waiting = policy.is_in_order ? real(layout.positions) * costs.thread_update : 0;
  const double atomics = std::max(real(layout.update_count()) * each, waiting) * tries(job);
  const double copy = moving(job, 2 * real(layout.data_count() * job.element_bytes()));
  return costs.spread + (policy.is_sparse
                             ? copy + 3 * (costs.sparse_pass + atomics)
                             : std::max(floor_ns(job), copy + atomics) + global_cells_ns(job));
}

double estimate_ns(const Job& job, const SortPolicy& policy) {
  constexpr std::int64_t kOneBlock = 4096;
  const Layout& layout = job.layout;
  const Costs& costs = job.costs;
  const std::int64_t units = layout.update_count() / unit_width(layout);
  const double key_bytes = real(ceil_div(std::bit_width(policy.keys_per_round), 8));
  return real(ceil_div(units, policy.units_per_round)) *
             (units > kOneBlock ? costs.sort : costs.small_sort) +
         real(units) * key_bytes * costs.sorted_byte / job.gpu.multiprocessors + floor_ns(job) +
         global_cells_ns(job);
}

double estimate_ns(const Job& job, const TilePolicy& policy) {
  const Layout& layout = job.layout;
  const Costs& costs = job.costs;
  const double lanes = policy.outers * policy.columns;
  const double updates = lanes * real(ceil_div(layout.positions, policy.position_ranges));
  const double cells = lanes * real(ceil_div(layout.targets, policy.target_ranges));
  // Columns that are a thin slice of each row use little of the cache lines that they touch.
  const double slice_bytes = real(policy.columns * job.element_bytes());
  const double waste =
      policy.columns == layout.data_inner ? 1 : 1 + costs.slice_waste / slice_bytes;
  const double unused =
      policy.columns == layout.data_inner ? 0 : std::max(32 / slice_bytes - 1, 0.0);
  const std::int64_t turns = ceil_div(tile_count(layout, policy), job.gpu.multiprocessors);
  const double busy =
      real(turns) * (costs.tile + (updates * costs.tile_update + cells * costs.tile_cell) * waste +
                     cells * unused * costs.unused_cell);
  // A tile's warps queue for its cells, where an atomic is a loop of compare and swap.
  const double queueing = is_float_sum(job) || job.reduction == Reduction::mul
                              ? updates * costs.swap / std::min(cells, 32.0 * 32)
                              : 0;
  const double waiting =
      (updates * costs.thread_update + cells * costs.thread_cell) / policy.threads;
  const bool risks_skew = is_float_sum(job) && policy.position_ranges == 1;
  const double skew =
      risks_skew ? std::min(real(layout.positions) * costs.skew, costs.most_skew) : 0;
  // Near the floor, the less busy of two tiles still wins; as does the one with smaller blocks.
  const double time =
      std::max({floor_ns(job), busy, queueing, waiting}) + skew + busy / 5 + policy.threads / 10.0;
  if (policy.position_ranges == 1) return time;

  const double merged = real(tile_count(layout, policy)) * std::min(cells, updates);
  const double merging =
      std::max(merged * costs.merged_cell / job.gpu.multiprocessors * tries(job),
               real(policy.position_ranges) *
                   (job.reduction == Reduction::mul ? costs.global_swap : costs.global_atomic));
  return time + merging + global_cells_ns(job);
}

double estimate_ns(const Job& job, const RowPolicy& /*policy*/) {
  const Layout& layout = job.layout;
  const Costs& costs = job.costs;
  const double listing =
      real(layout.outer) *
      (real(layout.positions) * costs.listed_row + real(layout.targets) * costs.bucket) /
      job.gpu.multiprocessors;
  const double waiting = costs.gathered_row * real(layout.positions) / real(layout.targets);
  return by_row_or_not(layout, costs.rows + std::max(floor_ns(job) + listing, waiting),
                       estimate_ns(job, SpreadPolicy{}) + 3 * costs.launch);
}

}  // namespace scatter_elements_op
