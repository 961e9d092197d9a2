// One image's candidates, from which a block takes the best a batch at a time without sorting all.
#pragma once

#include <opwright/sdk/cuda/vector.cuh>

#include "cuda/params.hpp"
#include "cuda/scan.cuh"

namespace nms_op {

/// Every thread of the block calls each function.
class Queue {
  static constexpr int kThreads = SelectParams::kThreads;
  static constexpr int kWarps = kThreads / gpu::kWarpSize;
  static constexpr int kInFlight = 4;

 public:
  struct Shared {
    alignas(16) Key batch[SelectParams::kMaxBatch];
    int histogram[kThreads];
    int warp_counts[kWarps];
    /// The least and the greatest of each half of the keys in a range.
    unsigned least[2];
    unsigned greatest[2];
    int length;
  };

  __device__ Queue(Shared& shared, Key* keys, int length)
      : shared_(shared), keys_(keys), length_(length), waiting_(length) {}

  __device__ bool is_empty() const { return waiting_ == 0; }

  /// Puts the best keys in the shared batch, in any order, and returns how many: from 1 to `most`.
  __device__ int take(int most) {
    const Key floor = waiting_ <= most ? 0 : find_floor(most);
    if (threadIdx.x == 0) shared_.length = 0;
    __syncthreads();
    for_each_key(floor, ceiling_,
                 [&](Key key) { shared_.batch[atomicAdd(&shared_.length, 1)] = key; });
    __syncthreads();
    const int taken = shared_.length;
    ceiling_ = floor - 1;
    waiting_ -= taken;
    return taken;
  }

  /// Forgets the keys that were taken, and those for which `drops` holds.
  template <typename Drops>
  __device__ void erase_if(Drops drops) {
    if (threadIdx.x == 0) shared_.length = 0;
    for (int first = 0; first < length_; first += kThreads) {
      const int i = first + threadIdx.x;
      const Key key = i < length_ ? keys_[i] : 0;
      const bool stays = i < length_ && key <= ceiling_ && !drops(key);
      __syncthreads();  // These keys have been read, so they may be overwritten.
      const int place = reserve(&shared_.length, stays ? 1 : 0);
      if (stays) keys_[place] = key;
    }
    __syncthreads();
    length_ = waiting_ = shared_.length;
    __syncthreads();
  }

 private:
  template <typename Body>
  __device__ void for_each_key(Key low, Key high, Body body) const {
    for (int first = threadIdx.x; first < length_; first += kInFlight * kThreads) {
      Key keys[kInFlight];
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) keys[k] = keys_[min(first + k * kThreads, length_ - 1)];
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) {
        if (first + k * kThreads < length_ && keys[k] >= low && keys[k] <= high) body(keys[k]);
      }
    }
  }

  // Shrinks a range around the keys in it. Where their scores tie, it then spans only their
  // indices.
  __device__ void tighten(Key& low, Key& high) {
    if (threadIdx.x < 2) {
      shared_.least[threadIdx.x] = ~0U;
      shared_.greatest[threadIdx.x] = 0;
    }
    __syncthreads();
    unsigned least[2] = {~0U, ~0U};
    unsigned greatest[2] = {};
    for_each_key(low, high, [&](Key key) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        least[half] = min(least[half], static_cast<unsigned>(key >> 32 * half));
        greatest[half] = max(greatest[half], static_cast<unsigned>(key >> 32 * half));
      }
    });
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      atomicMin(&shared_.least[half], least[half]);
      atomicMax(&shared_.greatest[half], greatest[half]);
    }
    __syncthreads();
    low = max(low, Key{shared_.least[1]} << 32 | shared_.least[0]);
    high = min(high, Key{shared_.greatest[1]} << 32 | shared_.greatest[0]);
  }

  // A radix selection. At most `most` waiting keys reach the result, and at least half as many.
  __device__ Key find_floor(int most) {
    Key low = 0;
    Key high = ceiling_;
    int above = 0;
    while (true) {
      tighten(low, high);
      // Each thread has one bin, and the first has the best keys.
      const int shift = max(64 - __clzll(high - low) - (__ffs(kThreads) - 1), 0);
      shared_.histogram[threadIdx.x] = 0;
      __syncthreads();
      for_each_key(low, high,
                   [&](Key key) { atomicAdd(&shared_.histogram[(high - key) >> shift], 1); });
      __syncthreads();
      const int total = above + block_prefix_sum(shared_.histogram[threadIdx.x]);
      shared_.histogram[threadIdx.x] = total;
      // More than `most` keys are waiting, so some bin does not fit.
      const int fitting = __syncthreads_count(total <= most);
      if (fitting > 0) above = shared_.histogram[fitting - 1];
      high -= Key{static_cast<unsigned>(fitting)} << shift;
      if (2 * above >= most) return high + 1;
      low = high - min(high - low, (Key{1} << shift) - 1);
    }
  }

  __device__ int block_prefix_sum(int value) {
    const int warp = threadIdx.x / gpu::kWarpSize;
    const int lane = threadIdx.x % gpu::kWarpSize;
    value = warp_prefix_sum(value);
    if (lane == gpu::kWarpSize - 1) shared_.warp_counts[warp] = value;
    __syncthreads();
    const int earlier = warp_prefix_sum(lane < warp ? shared_.warp_counts[lane] : 0);
    return value + gpu::shuffle(earlier, gpu::kWarpSize - 1);
  }

  Shared& shared_;
  Key* keys_;
  int length_;
  /// How many keys have not been taken. They are those up to the ceiling.
  int waiting_;
  Key ceiling_ = ~Key{0};
};

}  // namespace nms_op
