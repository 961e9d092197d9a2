#pragma once

#include "opwright/sdk/cpu/parallel.hpp"
#include "opwright/sdk/elements.hpp"
#include "opwright/sdk/math.hpp"

namespace opwright::cpu {

/// `for_each_chunk` over [0, count) on the default pool, in any order.
template <typename Body>
void parallel_chunks(std::int64_t count, const Body& body) {
  constexpr std::int64_t kTaskSize = 32 * kChunkSize;
  parallel_for(default_thread_pool(), ceil_div(count, kTaskSize), [&](std::int64_t task) {
    for_each_chunk(task * kTaskSize, std::min(count, (task + 1) * kTaskSize), body);
  });
}

}  // namespace opwright::cpu
