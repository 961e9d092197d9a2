#include "ops/group_norm/cuda/estimate.hpp"

#include <algorithm>

#include "ops/group_norm/cuda/geometry.hpp"

namespace opwright::group_norm_op {
namespace {

// Microseconds on an H100, fitted to every policy of some hundred seeded problems, where the least
// estimate came within 2% of the fastest on average. Rates are for one multiprocessor, so they
// carry over to smaller GPUs.
constexpr double kMemoryByte = 44e-6;
constexpr double kVector = 0.76e-3;
// As many threads as cost what one thread's own latency does.
constexpr double kLatencyThreads = 180;
constexpr double kThread = 1e-3;
constexpr double kSlab = 0.4;
constexpr double kBatch = 0.85;
constexpr double kBatchReadAgain = 0.45;
constexpr double kExchange = 1.4;
constexpr double kPeer = 9e-3;
constexpr double kRecord = 1.6e-3;

double real(std::int64_t count) { return static_cast<double>(count); }

// Threads that take thin or misaligned slices of memory waste parts of its cache lines.
double waste(const Problem& problem, const Policy& policy, const Geometry& geometry) {
  if (policy.tiling != Tiling::columns) {
    return 1 + 0.075 * std::max(32.0 / (geometry.rows * policy.vector_bytes) - 0.25, 0.0);
  }
  if (geometry.slabs_per_sample == 1) return 1;
  const int bytes = geometry.columns * policy.vector_bytes;
  const double thinness = 32.0 / bytes;
  const bool is_on_sectors = bytes % 32 == 0 && problem.pitch * size_of(problem.dtype) % 32 == 0;
  return 1 + (is_on_sectors ? 1 : 3) * (0.42 * thinness + 0.19) * thinness;
}

// S is left out, so that asking for it changes neither the policy nor the bits of Y.
double bytes_moved(const Problem& problem, double part_read_again, double cache_bytes) {
  const double tensor = real(problem.element_count()) * static_cast<double>(size_of(problem.dtype));
  const double read = problem.skip == Skip::full ? 2 * tensor : tensor;
  const double again = part_read_again * read;
  // Reading from L2 costs about a third.
  return tensor + read + again - std::min(again, cache_bytes) * 2 / 3;
}

}  // namespace

double estimate_us(const Problem& problem, const Policy& policy, const gpu::Properties& gpu) {
  const Geometry geometry(problem, policy);
  const std::int64_t at_once = std::clamp<std::int64_t>(
      resident_blocks(policy.threads, gpu) / policy.team_size, 1, geometry.slabs);
  const double rounds = real(ceil_div(geometry.slabs, at_once));
  const double threads =
      real(ceil_div(at_once * policy.team_size, gpu.multiprocessors) * policy.threads);
  const double read_again = real(geometry.batches - 1 - policy.stashed_batches);

  const double cache_bytes = real(gpu.l2_bytes) / 3 * real(geometry.slabs) / real(at_once);
  const double memory = bytes_moved(problem, read_again / real(geometry.batches), cache_bytes) *
                        waste(problem, policy, geometry) * kMemoryByte / gpu.multiprocessors;
  const double vector = kVector * (threads + kLatencyThreads) * (geometry.lanes + 2.6) / 10.6;
  const double work = rounds * (real(geometry.vectors) * vector +
                                real(geometry.batches - 1) * kBatch + read_again * kBatchReadAgain);
  const double exchange =
      policy.team_size == 1 ? 0
                            : kExchange + policy.team_size * (kPeer + kRecord * policy.slab_groups);
  const double waits = rounds * (kSlab + (threads + policy.threads / 10.0) * kThread + exchange);
  // Lone blocks drift apart, so that one's waits fall in another's reads. Teams keep in step.
  if (policy.team_size == 1 && rounds > 1) {
    return std::max(memory, work + waits) + 0.4 * (work + waits);
  }
  return std::max(memory + work / 3, work) + waits;
}

}  // namespace opwright::group_norm_op
