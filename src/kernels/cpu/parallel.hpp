#pragma once

#include <cstdint>

#include "opwright/kernel.hpp"

namespace opwright::cpu {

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

}  // namespace opwright::cpu
