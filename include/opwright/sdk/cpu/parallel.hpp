#pragma once

#include <hwy/cache_control.h>

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "opwright/context.hpp"

namespace opwright::cpu {

inline constexpr int kMaxWorkers = 1024;

inline ThreadPool& pool_of(const Context& context) {
  return context.threads != nullptr ? *context.threads : default_thread_pool();
}

/// Runs `body(i)`, which must not throw, for each i in [0, count). One task wakes no thread.
template <typename Body>
void parallel_for(ThreadPool& pool, std::int64_t count, Body body) {
  if (count == 1) {
    body(std::int64_t{0});
  } else if (count > 1) {
    pool.run(
        count, [](void* state, std::int64_t index) { (*static_cast<Body*>(state))(index); }, &body);
  }
}

/// Runs `body(item, worker)`, which must not throw, for each item in [0, count). Whatever the size
/// of the pool, `worker` is below `workers` and no two calls have the same one at once, so it can
/// pick a slot of scratch memory.
template <typename Body>
void share_out(ThreadPool& pool, int workers, std::int64_t count, Body body) {
  std::atomic<std::int64_t> next = 0;
  parallel_for(pool, std::min<std::int64_t>(workers, count), [&](std::int64_t worker) {
    while (true) {
      // Long runs keep a worker's memory together, and short ones at the end even out the load.
      const std::int64_t length = std::max<std::int64_t>((count - next) / (4 * workers), 1);
      const std::int64_t begin = next.fetch_add(length);
      // Streamed stores are not ordered by the pool's own locks.
      if (begin >= count) return hwy::FlushStream();
      const std::int64_t end = std::min(begin + length, count);
      for (std::int64_t item = begin; item < end; ++item) body(item, static_cast<int>(worker));
    }
  });
}

}  // namespace opwright::cpu
