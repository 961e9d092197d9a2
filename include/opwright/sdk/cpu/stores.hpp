#pragma once

#include <cstdint>

namespace opwright::cpu {

/// How an output is written. A cached store first reads its line, so where that comes from memory,
/// a streamed one is up to twice as fast. But it leaves nothing in the cache for the next operator.
enum class Stores : std::uint8_t { cached, streamed };

}  // namespace opwright::cpu
