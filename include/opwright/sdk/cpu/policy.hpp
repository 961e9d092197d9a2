// What the launch policies of all CPU kernels have in common.
#pragma once

#include <algorithm>
#include <cstdint>

#include "opwright/context.hpp"
#include "opwright/sdk/cpu/parallel.hpp"
#include "opwright/sdk/cpu/stores.hpp"
#include "opwright/sdk/tunables.hpp"

namespace opwright::cpu {

/// How many threads a call that moves `bytes` is worth, unless the tunable WORKERS says.
inline int worker_count(const Target& target, std::int64_t bytes) {
  // Moving less than this takes no longer than waking a thread.
  constexpr std::int64_t kBytesPerWorker = 128 << 10;
  const std::int64_t worth = std::min<std::int64_t>(bytes / kBytesPerWorker, target.threads);
  const std::int64_t asked = int_tunable(target.tunables, "WORKERS").value_or(worth);
  return static_cast<int>(std::clamp<std::int64_t>(asked, 1, kMaxWorkers));
}

/// About how many elements one task takes: `usual`, unless the tunable TILE_SIZE says.
inline std::int64_t tile_size(const Target& target, std::int64_t usual) {
  const std::int64_t asked = int_tunable(target.tunables, "TILE_SIZE").value_or(usual);
  return std::clamp<std::int64_t>(asked, 1, 1 << 30);
}

/// Streams an output that the threads' own caches cannot hold, unless the tunable STREAM says.
inline Stores stores_for(const Target& target, int workers, std::int64_t output_bytes) {
  constexpr std::int64_t kLargestPrivateCache = 2 << 20;
  const bool is_large = output_bytes > workers * kLargestPrivateCache;
  return int_tunable(target.tunables, "STREAM").value_or(is_large) != 0 ? Stores::streamed
                                                                        : Stores::cached;
}

}  // namespace opwright::cpu
