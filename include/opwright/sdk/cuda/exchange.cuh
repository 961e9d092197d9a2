// The device's side of exchange.hpp.
#pragma once

#include "opwright/sdk/cuda/exchange.hpp"
#include "opwright/sdk/cuda/launch.cuh"
#include "opwright/sdk/cuda/vector.cuh"

namespace opwright::gpu {

/// The steps that a whole grid adds to the counter make one period, so the count of periods moves
/// on only with the last block to arrive.
struct Ticket {
  static constexpr unsigned long long kPeriod = 1 << 16;

  /// This launch's number, from 1, to make tags of.
  __device__ std::uint64_t launch() const { return count / kPeriod + 1; }

  unsigned long long count;
};

/// The last thread of every block calls this, once.
__device__ inline Ticket take_ticket(const Mailbox& mailbox) {
  const unsigned long long step = blockIdx.x == 0 ? Ticket::kPeriod - (gridDim.x - 1) : 1;
  // If the compiler could tell that a warp has one address, it would wait for the result to share
  // it.
  const unsigned zero = settled(threadIdx.x) + 1 - blockDim.x;
  return {atomicAdd(mailbox.launch_counter + zero, step)};
}

__device__ inline void post(Record* to, const Record& record) {
  const auto halves = bit_cast<ulonglong2>(record);
  asm volatile(
      "{ .reg .b128 word; mov.b128 word, {%1, %2}; st.relaxed.gpu.global.b128 [%0], word; }"
      :
      : "l"(to), "l"(halves.x), "l"(halves.y));
}

__device__ inline Record peek(const Record* from) {
  ulonglong2 halves;
  asm volatile(
      "{ .reg .b128 word; ld.relaxed.gpu.global.b128 word, [%2]; mov.b128 {%0, %1}, word; }"
      : "=l"(halves.x), "=l"(halves.y)
      : "l"(from));
  return bit_cast<Record>(halves);
}

/// Waits for records first, first + step, ... below `count` to bear `tag`, and hands the values of
/// each to `use`, in that order. If one never comes, reports it and hands over NaN.
template <int kInFlight, typename Use>
__device__ void collect(const Mailbox& mailbox, const Record* records, std::uint64_t tag, int first,
                        int step, int count, Use use) {
  constexpr int kMostPolls = 1 << 25;  // Over ten seconds.
#pragma unroll 1
  for (; first < count; first += kInFlight * step) {
    Record found[kInFlight];
#pragma unroll
    for (Record& record : found) record = {{}, tag};
#pragma unroll 1
    for (int polls = 0;; ++polls) {
      bool is_complete = true;
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) {
        if (first + k * step < count) found[k] = peek(records + first + k * step);
      }
#pragma unroll
      for (const Record& record : found) is_complete &= record.tag == tag;
      if (is_complete) break;
      if (polls == kMostPolls) {
        report_fault(mailbox.timeout_flag);
        found[0] = {{NAN, NAN}};
        break;
      }
    }
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      if (first + k * step < count) use(found[k].values);
    }
  }
}

}  // namespace opwright::gpu
