#include "cuda/estimate.hpp"

#include <algorithm>

#include "cuda/geometry.hpp"

namespace group_norm_op {
namespace {

// Of the vector that `Costs::vector` is for.
constexpr int kMostLanes = 8;

double real(std::int64_t count) { return static_cast<double>(count); }

// Threads that take thin or misaligned slices of memory waste parts of its cache lines.
double waste(const Problem& problem, const Policy& policy, const Geometry& geometry,
             const Costs& costs) {
  if (policy.tiling != Tiling::columns) {
    return costs.thin_row * std::max(32.0 / (geometry.rows * policy.vector_bytes) - 0.25, 0.0);
  }
  if (geometry.slabs_per_sample == 1) return 0;
  const int bytes = geometry.columns * policy.vector_bytes;
  const double thinness = 32.0 / bytes;
  const bool is_on_sectors = bytes % 32 == 0 && problem.pitch * size_of(problem.dtype) % 32 == 0;
  return (is_on_sectors ? 1 : 4) * (costs.thin_column_squared * thinness + costs.thin_column) *
         thinness;
}

// S is left out, so that asking for it changes neither the policy nor the bits of Y.
double bytes_moved(const Problem& problem, double part_streamed, double cache_bytes,
                   const Costs& costs) {
  const double tensor = real(problem.element_count()) * static_cast<double>(size_of(problem.dtype));
  const double read = problem.skip == Skip::full ? 2 * tensor : tensor;
  const double again = part_streamed * read;
  return tensor + read + again - costs.cached_part * std::min(again, cache_bytes);
}

// Of one slab, from the last load to the first store.
double wait_us(const Policy& policy, const Geometry& geometry, const Costs& costs) {
  const double entries = real(geometry.columns + policy.slab_groups) * geometry.rows;
  const double merging = policy.tiling == Tiling::columns
                             ? entries / std::min(policy.threads, 32 * policy.slab_groups)
                             : 0;
  const double exchange =
      policy.team_size == 1
          ? 0
          : costs.exchange + policy.team_size * (costs.peer + costs.record * policy.slab_groups);
  return costs.slab + policy.threads * costs.block_thread + merging * costs.merged_entry + exchange;
}

}  // namespace

double estimate_us(const Problem& problem, const Policy& policy, const gpu::Properties& gpu,
                   const Costs& costs) {
  const Geometry geometry(problem, policy);
  const std::int64_t at_once = std::clamp<std::int64_t>(
      resident_blocks(policy.threads, gpu) / policy.team_size, 1, geometry.slabs);
  const double rounds = real(ceil_div(geometry.slabs, at_once));
  const std::int64_t side_by_side = ceil_div(at_once * policy.team_size, gpu.multiprocessors);
  const double threads = real(side_by_side * policy.threads);

  const double part_streamed =
      real(geometry.spare_vectors - policy.stashed_vectors) / real(geometry.vectors);
  const double cache_bytes = real(gpu.l2_bytes) / 3 * real(geometry.slabs) / real(at_once);
  const double wasted =
      waste(problem, policy, geometry, costs) * (rounds > 1 ? costs.later_round_factor : 1);
  const double memory = bytes_moved(problem, part_streamed, cache_bytes, costs) * (1 + wasted) *
                        costs.memory_byte / gpu.multiprocessors;
  const double vector =
      costs.vector * (threads + costs.latency_threads) * (geometry.lanes + costs.vector_overhead) /
      (kMostLanes + costs.vector_overhead) * (problem.skip == Skip::none ? 1 : costs.skip_factor);
  const double work = rounds * (real(geometry.vectors) * vector +
                                real(geometry.streamed_batches) * costs.streamed_batch);
  const double waits =
      rounds * (wait_us(policy, geometry, costs) + threads * costs.resident_thread);
  // Lone blocks drift apart, so that one's waits fall in another's reads. Teams keep in step.
  if (policy.team_size == 1 && rounds > 1) {
    return std::max(memory, work + waits) + costs.exposed_alone * (work + waits);
  }
  return std::max(memory + costs.exposed_work * work, work) +
         waits * (side_by_side > 1 ? costs.exposed_wait : 1);
}

}  // namespace group_norm_op
