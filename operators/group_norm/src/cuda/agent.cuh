// One thread's work on one slab. params.hpp explains the terms.
#pragma once

#include <opwright/sdk/cuda/async_copy.cuh>

#include "cuda/activation.cuh"
#include "cuda/tile.cuh"

namespace group_norm_op {

/// Without kCentres every origin is 0. With it they are the means last found, which is rare: that
/// agent takes small batches and no stash, so that it costs the other no registers.
template <typename Tile, bool kAdds, bool kCentres>
class SlabAgent {
  using T = typename Tile::Element;
  using Vector = typename Tile::Vector;
  static constexpr int kLanes = Tile::kLanes;
  static constexpr int kBatch = kCentres ? 4 : batch_size(Vector::kBytes, kAdds);
  static constexpr bool kStashes = !kCentres && can_stash(Vector::kBytes);
  /// The stash lands in sets, so that the first is measured while the last is on its way.
  static constexpr int kSet = kAdds ? 8 : 4;
  static constexpr int kSets = kMaxStash / kSet;

 public:
  __device__ SlabAgent(const Params& params, const Share& share)
      : params_(params), tile_(params, share) {}

  __device__ const Tile& tile() const { return tile_; }

  /// Reads the share, writes S, and leaves the threads' sums in shared memory. Calls `meanwhile`
  /// when the last loads are on their way.
  template <typename Meanwhile>
  __device__ void measure(Meanwhile meanwhile) {
    if constexpr (kCentres) {
      lower_origin_ = statistics(params_)[tile_.lower_group()].mean();
      upper_origin_ = statistics(params_)[tile_.lower_group() + (tile_.split() < kLanes)].mean();
    }
    if constexpr (kAdds) tile_.load_addends();
    const SplitSums streamed = measure_streamed();
    if constexpr (kStashes) fill_stash();
    // The branch keeps the compiler from putting any of what follows ahead of these loads.
    if (tile_.vectors() > 0) load(0, params_.pointers.x);
    meanwhile();
    Sums lanes[kLanes];
    lanes[kLanes - 1] = streamed.upper;
    lanes[0] = streamed.lower;
    if constexpr (kStashes) absorb_stash(lanes);
    load_skip<kBatch>(0, tile_.vectors());
    absorb(0, lanes);
    const SplitSums sums = by_group(lanes);
    tile_.share_sums(sums.lower, sums.upper);
  }

  /// Writes Y, taking the streamed batches while they may still be in L2.
  __device__ void normalise() {
    tile_.take_statistics(statistics(params_));
    finish_batch(0);
#pragma unroll 1
    for (int first = first_streamed(); first < tile_.vectors(); first += kBatch) {
      reload(first);
      finish_batch(first);
    }
    if constexpr (kStashes) {
#pragma unroll 2
      for (int k = kBatch; k < stash_end(); ++k) finish(k, Vector(stash(k)));
    }
  }

 private:
  struct SplitSums {
    Sums lower;
    Sums upper;
  };

  __device__ int stashed() const { return kStashes ? params_.stashed_vectors : 0; }
  __device__ int first_streamed() const { return kBatch + stashed(); }
  __device__ int stash_end() const { return min(first_streamed(), tile_.vectors()); }

  /// Calls `body(slot, k)` for up to kSlots of the thread's vectors k, from `first` to `end`.
  template <int kSlots, typename Body>
  __device__ static void for_each(int first, int end, Body body) {
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
      if (slot >= end - first) break;
      body(slot, first + slot);
    }
  }

  /// The same with no branches. A warp then asks for all of its vectors before the next warp does,
  /// so it can measure them while the others' are on their way. A kernel with a skip input does
  /// not use it, because loading both tensors at once would need more registers than a thread has.
  template <int kSlots, typename Body>
  __device__ static void in_one_burst(int first, int end, Body body) {
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
      if (kAdds && slot >= end - first) break;
      body(slot, first + slot, slot < end - first);
    }
  }

  __device__ Vector& stash(int k) const {
    return gpu::shared_memory<Vector>(
        params_.stash_offset)[(k - kBatch) * blockDim.x + threadIdx.x];
  }

  __device__ void fill_stash() const {
    if (stashed() == 0) return;
#pragma unroll 1
    for (int first = kBatch; first < kBatch + kMaxStash; first += kSet) {
      in_one_burst<kSet>(first, stash_end(), [&](int, int k, bool exists) {
        const T* from = tile_.address(params_.pointers.x, k);
        if (exists) gpu::copy_async(stash(k), from);
      });
      gpu::close_copies();
    }
  }

  // From the last batch down, the reverse of normalise().
  __device__ SplitSums measure_streamed() {
    if (tile_.vectors() <= first_streamed()) return {};
    RunningSums lower;
    RunningSums upper;
    const int last = tile_.vectors() - 1;
#pragma unroll 1
    for (int first = last - (last - first_streamed()) % kBatch; first >= first_streamed();
         first -= kBatch) {
      if (kAdds && params_.pointers.sum) {
        load(first, params_.pointers.x);
      } else {
        in_one_burst<kBatch>(first, tile_.vectors(), [&](int slot, int k, bool exists) {
          const T* from = tile_.address(params_.pointers.x, k);
          if (exists) values_[slot] = Vector::load(from);  // It is needed again.
        });
      }
      load_skip<kBatch>(first, tile_.vectors());
      Sums lanes[kLanes];
      absorb(first, lanes);
      const SplitSums sums = by_group(lanes);
      lower += sums.lower;
      upper += sums.upper;
    }
    return {lower.total(), upper.total()};
  }

  __device__ void absorb(int first, Sums (&lanes)[kLanes]) {
    for_each<kBatch>(first, tile_.vectors(), [&](int slot, int k) {
      add_skip(slot, k, values_[slot], params_.pointers.sum);
      accumulate(values_[slot], lanes);
    });
  }

  __device__ void absorb_stash(Sums (&lanes)[kLanes]) {
#pragma unroll 1
    for (int first = kBatch; first < stash_end(); first += kSet) {
      load_skip<kSet>(first, stash_end());
      gpu::await_oldest_copies<kSets>();
      for_each<kSet>(first, stash_end(), [&](int slot, int k) {
        Vector value = stash(k);
        add_skip(slot, k, value, params_.pointers.sum);
        if constexpr (kAdds) stash(k) = value;
        accumulate(value, lanes);
      });
    }
  }

  __device__ void load(int first, const void* tensor) {
    in_one_burst<kBatch>(first, tile_.vectors(), [&](int slot, int k, bool exists) {
      const T* from = tile_.address(tensor, k);
      if (exists) values_[slot] = Vector::load_once(from);
    });
  }

  __device__ void reload(int first) {
    const bool has_sum = kAdds && params_.pointers.sum;
    load(first, has_sum ? params_.pointers.sum : params_.pointers.x);
    if (!kAdds || has_sum) return;
    load_skip<kBatch>(first, tile_.vectors());
    for_each<kBatch>(first, tile_.vectors(),
                     [&](int slot, int k) { add_skip(slot, k, values_[slot], nullptr); });
  }

  template <int kSlots>
  __device__ void load_skip(int first, int end) {
    if constexpr (kAdds) {
#pragma unroll
      for (Vector& skip : skips_) skip = {};  // Tells the compiler that the old ones are dead.
      if (params_.problem.skip != Skip::full) return;
      for_each<kSlots>(first, end, [&](int slot, int k) {
        skips_[slot] = Vector::load_once(tile_.address(params_.pointers.skip, k));
      });
    }
  }

  /// Turns X into S, and stores that in `sum` unless it is null.
  __device__ void add_skip(int slot, int k, Vector& value, void* sum) const {
    if constexpr (kAdds) {
      const auto addends = tile_.addends(k);
      const Vector x = value;
      if (params_.problem.skip == Skip::full) {
        value = Vector::rounded(
            [&](int lane) { return x[lane] + skips_[slot][lane] + addends.bias(lane); });
      } else {
        value = Vector::rounded(
            [&](int lane) { return x[lane] + addends.skip(lane) + addends.bias(lane); });
      }
      if (sum) value.store(tile_.address(sum, k));
    }
  }

  __device__ float distance(const Vector& value, int lane) const {
    if constexpr (!kCentres) return value[lane];
    return value[lane] - (lane < tile_.split() ? lower_origin_ : upper_origin_);
  }

  __device__ void accumulate(const Vector& value, Sums (&lanes)[kLanes]) const {
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      const float one = distance(value, lane);
      lanes[lane].distances += one;
      lanes[lane].squares = fmaf(one, one, lanes[lane].squares);
    }
  }

  __device__ SplitSums by_group(const Sums (&lanes)[kLanes]) const {
    SplitSums sums{lanes[0]};
#pragma unroll
    for (int lane = 1; lane < kLanes; ++lane) {
      if (lane < tile_.split()) {
        sums.lower += lanes[lane];
      } else {
        sums.upper += lanes[lane];
      }
    }
    return sums;
  }

  __device__ void finish_batch(int first) const {
    for_each<kBatch>(first, tile_.vectors(), [&](int slot, int k) { finish(k, values_[slot]); });
  }

  __device__ void finish(int k, const Vector& value) const {
    float y[kLanes];
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) y[lane] = distance(value, lane);
    tile_.normalise(k, y);
    if (params_.problem.silu) {
#pragma unroll
      for (float& one : y) one = gated<T>(one, one);
    }
    Vector::rounded([&](int lane) { return y[lane]; }).store(tile_.address(params_.pointers.y, k));
  }

  const Params& params_;
  Tile tile_;
  float lower_origin_ = 0;
  float upper_origin_ = 0;
  Vector values_[kBatch] = {};
  Vector skips_[kBatch];
};

}  // namespace group_norm_op
