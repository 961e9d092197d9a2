#include "cuda/estimate.hpp"

#include <algorithm>

#include "cuda/geometry.hpp"

namespace group_norm_op {
namespace {

// Microseconds on an H100, fitted to the policies of 133 problems, where the least estimate came
// within 2% of the fastest on average. Rates are for one multiprocessor, so they carry over to
// smaller GPUs.
constexpr double kMemoryByte = 41.9e-6;
constexpr double kVector = 0.403e-3;
constexpr double kSkipFactor = 2.32;
// Each vector also has a fixed latency, which costs as much as this many more resident threads.
constexpr double kLatencyThreads = 308;
constexpr double kStreamedBatch = 0.645;
constexpr double kSlab = 0.966;
constexpr double kResidentThread = 0.422e-3;
constexpr double kBlockThread = 0.114e-3;
constexpr double kMergedEntry = 0.0231;
constexpr double kExchange = 1.18;
constexpr double kPeer = 0.0234;
constexpr double kRecord = 1.11e-3;

double real(std::int64_t count) { return static_cast<double>(count); }

// Threads that take thin or misaligned slices of memory waste parts of its cache lines.
double waste(const Problem& problem, const Policy& policy, const Geometry& geometry) {
  if (policy.tiling != Tiling::columns) {
    return 0.077 * std::max(32.0 / (geometry.rows * policy.vector_bytes) - 0.25, 0.0);
  }
  if (geometry.slabs_per_sample == 1) return 0;
  const int bytes = geometry.columns * policy.vector_bytes;
  const double thinness = 32.0 / bytes;
  const bool is_on_sectors = bytes % 32 == 0 && problem.pitch * size_of(problem.dtype) % 32 == 0;
  return (is_on_sectors ? 1 : 4) * (0.067 * thinness + 0.248) * thinness;
}

// S is left out, so that asking for it changes neither the policy nor the bits of Y.
double bytes_moved(const Problem& problem, double part_streamed, double cache_bytes) {
  const double tensor = real(problem.element_count()) * static_cast<double>(size_of(problem.dtype));
  const double read = problem.skip == Skip::full ? 2 * tensor : tensor;
  const double again = part_streamed * read;
  return tensor + read + again - 0.374 * std::min(again, cache_bytes);
}

// Of one slab, from the last load to the first store.
double wait_us(const Policy& policy, const Geometry& geometry) {
  const double entries = real(geometry.columns + policy.slab_groups) * geometry.rows;
  const double merging = policy.tiling == Tiling::columns
                             ? entries / std::min(policy.threads, 32 * policy.slab_groups)
                             : 0;
  const double exchange =
      policy.team_size == 1 ? 0
                            : kExchange + policy.team_size * (kPeer + kRecord * policy.slab_groups);
  return kSlab + policy.threads * kBlockThread + merging * kMergedEntry + exchange;
}

}  // namespace

double estimate_us(const Problem& problem, const Policy& policy, const gpu::Properties& gpu) {
  const Geometry geometry(problem, policy);
  const std::int64_t at_once = std::clamp<std::int64_t>(
      resident_blocks(policy.threads, gpu) / policy.team_size, 1, geometry.slabs);
  const double rounds = real(ceil_div(geometry.slabs, at_once));
  const std::int64_t side_by_side = ceil_div(at_once * policy.team_size, gpu.multiprocessors);
  const double threads = real(side_by_side * policy.threads);

  const double part_streamed =
      real(geometry.spare_vectors - policy.stashed_vectors) / real(geometry.vectors);
  const double cache_bytes = real(gpu.l2_bytes) / 3 * real(geometry.slabs) / real(at_once);
  // The rest of a line is no use to a slab of a later round.
  const double wasted = waste(problem, policy, geometry) * (rounds > 1 ? 1.84 : 1);
  const double memory = bytes_moved(problem, part_streamed, cache_bytes) * (1 + wasted) *
                        kMemoryByte / gpu.multiprocessors;
  const double vector = kVector * (threads + kLatencyThreads) * (geometry.lanes + 2.6) / 10.6 *
                        (problem.skip == Skip::none ? 1 : kSkipFactor);
  const double work =
      rounds * (real(geometry.vectors) * vector + real(geometry.streamed_batches) * kStreamedBatch);
  const double waits = rounds * (wait_us(policy, geometry) + threads * kResidentThread);
  // Lone blocks drift apart, so that one's waits fall in another's reads. Teams keep in step.
  if (policy.team_size == 1 && rounds > 1) {
    return std::max(memory, work + waits) + 0.6 * (work + waits);
  }
  return std::max(memory + 0.571 * work, work) + waits * (side_by_side > 1 ? 0.855 : 1);
}

}  // namespace group_norm_op
