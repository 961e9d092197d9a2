// The device's side of exchange.hpp.
#pragma once

#include "kernels/cuda/exchange.hpp"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/vector.cuh"

namespace opwright::gpu {

/// The tag of this launch. One thread of every block calls it, once.
__device__ inline std::uint32_t draw_tag(const Mailbox& mailbox) {
  // The steps of a whole grid add up to one period, so the count of periods moves on only with
  // the last block to arrive.
  constexpr unsigned long long kPeriod = 1 << 16;
  const unsigned long long step = blockIdx.x == 0 ? kPeriod - (gridDim.x - 1) : 1;
  auto* counter = reinterpret_cast<unsigned long long*>(mailbox.memory);
  return static_cast<std::uint32_t>(atomicAdd(counter, step) / kPeriod) + 1;
}

__device__ inline void post(const Mailbox& mailbox, std::int64_t index, const Record& record) {
  const auto halves = bit_cast<ulonglong2>(record);
  asm volatile(
      "{ .reg .b128 word; mov.b128 word, {%1, %2}; st.relaxed.gpu.global.b128 [%0], word; }" ::"l"(
          mailbox.memory + 1 + index),
      "l"(halves.x), "l"(halves.y));
}

__device__ inline Record peek(const Mailbox& mailbox, std::int64_t index) {
  ulonglong2 halves;
  asm volatile(
      "{ .reg .b128 word; ld.relaxed.gpu.global.b128 word, [%2]; mov.b128 {%0, %1}, word; }"
      : "=l"(halves.x), "=l"(halves.y)
      : "l"(mailbox.memory + 1 + index));
  return bit_cast<Record>(halves);
}

/// Waits for records base + first, base + first + step, ... below base + count, and hands each to
/// `use(number, record)` in that order. If one never comes, reports it and hands over NaN.
template <typename Use>
__device__ void collect(const Mailbox& mailbox, std::uint32_t tag, std::int64_t base, int first,
                        int step, int count, Use use) {
  constexpr int kInFlight = 4;
  constexpr int kMaxPolls = 1 << 25;  // Over ten seconds.
  for (; first < count; first += kInFlight * step) {
    Record records[kInFlight];
    bool is_complete = false;
    for (int poll = 0; !is_complete && poll < kMaxPolls; ++poll) {
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) {
        records[k].tag = tag;
        if (first + k * step < count) records[k] = peek(mailbox, base + first + k * step);
      }
      is_complete = true;
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) is_complete &= records[k].tag == tag;
    }
    if (!is_complete) {
      report_fault(mailbox.timeout_flag);
      records[0] = {{NAN, NAN, NAN}};
    }
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      if (first + k * step < count) use(first + k * step, records[k]);
    }
  }
}

}  // namespace opwright::gpu
