// The group-norm kernel. params.hpp explains its terms.
#pragma once

#include "kernels/cuda/exchange.cuh"
#include "ops/group_norm/cuda/column_tile.cuh"
#include "ops/group_norm/cuda/group_tiles.cuh"

namespace opwright::group_norm_op {

/// A large mean takes two passes, and a group with no spread at all may take three.
inline constexpr int kMaxPasses = 4;

template <typename T>
__device__ float silu_of_twice(float half) {
  if constexpr (sizeof(T) == 2) {
    // One special-function instruction in place of two; its error is too large for float32.
    float tanh;
    asm("tanh.approx.f32 %0, %1;" : "=f"(tanh) : "f"(half));
    return fmaf(half, tanh, half);
  } else {
    return __fdividef(half, fmaf(0.5F, __expf(-2 * half), 0.5F));
  }
}

/// One thread's work on one slab.
template <typename Tile, bool kAdds>
class SlabAgent {
  using T = typename Tile::Element;
  using Vector = typename Tile::Vector;
  static constexpr int kLanes = Tile::kLanes;
  static constexpr int kBatch = batch_size(Vector::kBytes, kAdds);

 public:
  __device__ SlabAgent(const Params& params, std::int64_t slab, int rank)
      : params_(params), rank_(rank), share_(params, slab, rank), tile_(params, share_) {}

  /// Reads the share, writes S, and leaves the threads' sums in shared memory.
  template <typename Meanwhile>
  __device__ void measure(int pass, Meanwhile while_first_loading) {
    const int group = tile_.lower_group();
    const float lower_origin = origin(pass, group);
    const float upper_origin = origin(pass, group + (tile_.split() < kLanes));
    RunningSums lower;
    RunningSums upper;
    if constexpr (kAdds) tile_.load_addends();
    for (int batch = 0; batch < params_.batches; ++batch) {
      if (batch >= params_.stashed_batches && batch < params_.batches - 1 &&
          !params_.pointers.sum) {
        for_each(batch, [&](int slot, int k) {
          values_[slot] =
              Vector::load(tile_.address(params_.pointers.x, k));  // It is needed again.
        });
      } else {
        load(batch, params_.pointers.x, values_);
      }
      if constexpr (kAdds) load_skip(batch);
      if (batch == 0) {
        while_first_loading();
        tile_.fetch_affine();
      }
      if constexpr (kAdds) add_skip(batch, params_.pointers.sum);
      accumulate(batch, lower_origin, upper_origin, lower, upper);
      if (batch < params_.stashed_batches) {
        for_each(batch, [&](int slot, int k) { stash(k) = values_[slot]; });
      }
    }
    tile_.share_sums(lower.total(), upper.total());
  }

  /// Adds up the block's sums, then the team's, into each group's statistics. Returns whether
  /// this thread found any of them rough.
  __device__ bool merge_groups(int pass, std::uint64_t launch) {
    const int lanes = params_.merge_lanes.value();
    const auto [first_group, lane] = params_.merge_lanes.divide(threadIdx.x);
    bool is_rough = false;
#pragma unroll 1
    for (int group = first_group; __any_sync(gpu::kAllLanes, group < share_.groups);
         group += params_.groups_merged_at_once) {
      const bool exists = group < share_.groups;
      const Range entries = exists ? tile_.entries_of(group) : Range{};
      const float group_origin = exists ? origin(pass, group) : 0;
      Sums sums;
#pragma unroll 2
      for (int entry = entries.begin + lane; entry < entries.end; entry += lanes) {
        sums += gpu::shared_memory<Sums>()[entry];
      }
      sums = sums.across(lanes);
      if (params_.team_size.value() > 1) {
        if (exists) sums = trade(sums, group, pass, launch, lane);
        sums = sums.across(lanes);
      }
      if (exists && lane == 0) {
        const Statistics found = Statistics::of<T>(sums, group_origin, params_.inverse_group_size,
                                                   params_.problem.epsilon);
        statistics()[group] = found;
        is_rough |= found.is_rough;
      }
    }
    return is_rough;
  }

  /// Writes Y, backwards, so that what must be read again is the likeliest to be in L2.
  __device__ void normalise() {
    tile_.take_statistics(statistics());
    for (int batch = params_.batches - 1; batch >= 0; --batch) {
      if (batch < params_.stashed_batches) {
        for_each(batch, [&](int slot, int k) { values_[slot] = stash(k); });
      } else if (batch < params_.batches - 1) {
        const bool has_sum = kAdds && params_.pointers.sum;
        load(batch, has_sum ? params_.pointers.sum : params_.pointers.x, values_);
        if (kAdds && !has_sum) {
          load_skip(batch);
          add_skip(batch, nullptr);
        }
      }
      for_each(batch, [&](int slot, int k) {
        float y[kLanes];
        tile_.normalise(k, values_[slot], y);
        if (params_.problem.silu) {
#pragma unroll
          for (float& value : y) value = silu_of_twice<T>(value);
        }
        Vector::rounded([&](int lane) {
          return y[lane];
        }).store(tile_.address(params_.pointers.y, k));
      });
    }
  }

 private:
  /// Calls `body(slot, k)` for each of the thread's vectors k that is in the batch.
  template <typename Body>
  __device__ void for_each(int batch, Body body) const {
#pragma unroll
    for (int slot = 0; slot < kBatch; ++slot) {
      if (slot >= tile_.vectors() - batch * kBatch) break;
      body(slot, batch * kBatch + slot);
    }
  }

  __device__ Vector& stash(int k) const {
    return gpu::shared_memory<Vector>(params_.stash_offset)[k * blockDim.x + threadIdx.x];
  }

  __device__ Statistics* statistics() const {
    return gpu::shared_memory<Statistics>(params_.statistics_offset);
  }

  __device__ float origin(int pass, int group) const {
    return pass == 0 ? 0 : statistics()[group].mean;
  }

  __device__ void load(int batch, const void* tensor, Vector (&into)[kBatch]) const {
    for_each(batch,
             [&](int slot, int k) { into[slot] = Vector::load_once(tile_.address(tensor, k)); });
  }

  __device__ void load_skip(int batch) {
#pragma unroll
    for (Vector& skip : skips_) skip = {};  // Tells the compiler that the old ones are dead.
    if (params_.problem.skip == Skip::full) load(batch, params_.pointers.skip, skips_);
  }

  /// Turns the batch into S, and stores that in `sum` unless it is null.
  __device__ void add_skip(int batch, void* sum) {
    const bool is_full = params_.problem.skip == Skip::full;
    for_each(batch, [&](int slot, int k) {
      const auto addends = tile_.addends(k);
      const Vector x = values_[slot];
      const Vector skip = gpu::select(is_full, skips_[slot], addends.skip);
      values_[slot] =
          Vector::rounded([&](int lane) { return x[lane] + skip[lane] + addends.bias[lane]; });
      if (sum) values_[slot].store(tile_.address(sum, k));
    });
  }

  __device__ void accumulate(int batch, float lower_origin, float upper_origin, RunningSums& lower,
                             RunningSums& upper) const {
    const int split = tile_.split();
    Sums lanes[kLanes];
    for_each(batch, [&](int slot, int) {
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) {
        const float distance = values_[slot][lane] - (lane < split ? lower_origin : upper_origin);
        lanes[lane].distances += distance;
        lanes[lane].squares = fmaf(distance, distance, lanes[lane].squares);
      }
    });
    Sums below = lanes[0];
    Sums above;
#pragma unroll
    for (int lane = 1; lane < kLanes; ++lane) {
      if (lane < split) {
        below += lanes[lane];
      } else {
        above += lanes[lane];
      }
    }
    lower += below;
    upper += above;
  }

  /// Posts the block's sums for a group, and adds up this lane's part of the team's.
  __device__ Sums trade(const Sums& own, int group, int pass, std::uint64_t launch,
                        int lane) const {
    // Passes alternate between two sets of records, as a peer may still be reading the last.
    const int team_size = params_.team_size.value();
    const std::int64_t group_in_call =
        share_.sample * params_.problem.groups + share_.first_group + group;
    gpu::Record* records = params_.mailbox.records + (2 * group_in_call + pass % 2) * team_size;
    const std::uint64_t tag = launch * kMaxPasses + pass;
    if (lane == 0) gpu::post(records + rank_, {{own.distances, own.squares}, tag});
    Sums team;
    gpu::collect(params_.mailbox, records, tag, lane, params_.merge_lanes.value(), team_size,
                 [&](const float(&values)[2]) {
                   team += {values[0], values[1]};
                 });
    return team;
  }

  const Params& params_;
  const int rank_;
  const Share share_;
  Tile tile_;
  Vector values_[kBatch] = {};
  Vector skips_[kBatch];
};

template <typename Tile, bool kAdds>
__global__ void __launch_bounds__(kMaxThreads, 1)
    group_norm(const __grid_constant__ Params params) {
  __shared__ std::uint64_t launch;
  const auto [team, rank] = params.team_size.divide(blockIdx.x);
  bool counts_launch = params.team_size.value() > 1 && threadIdx.x == blockDim.x - 1;
  for (std::int64_t slab = team; slab < params.slabs; slab += params.teams) {
    SlabAgent<Tile, kAdds> agent(params, slab, rank);
    gpu::await_previous_kernel();  // As late as can be, since the set-up above reads no memory.
#pragma unroll 1
    for (int pass = 0; pass < kMaxPasses; ++pass) {
      agent.measure(pass, [&] {
        if (counts_launch) launch = gpu::count_launch(params.mailbox);
        counts_launch = false;
      });
      __syncthreads();
      // All blocks of a team find the same bits, so they agree on this.
      if (!__syncthreads_or(agent.merge_groups(pass, launch))) break;
    }
    agent.normalise();
    if (slab + params.teams < params.slabs) __syncthreads();  // The next slab reuses shared memory.
  }
}

template <typename T>
gpu::KernelFunction<Params> kernel_for(Tiling tiling, int vector_bytes, bool adds) {
  const auto pick = [&]<typename Tile>(std::type_identity<Tile>) {
    return adds ? group_norm<Tile, true> : group_norm<Tile, false>;
  };
  constexpr int kWide = gpu::kVectorSize<T>;
  if (tiling == Tiling::general) return pick(std::type_identity<GeneralTile<T>>{});
  if (tiling == Tiling::planes) {
    return vector_bytes == gpu::kVectorBytes ? pick(std::type_identity<PlaneTile<T, kWide>>{})
                                             : pick(std::type_identity<PlaneTile<T, 1>>{});
  }
  if (vector_bytes == gpu::kVectorBytes) return pick(std::type_identity<ColumnTile<T, kWide>>{});
  return vector_bytes == 4 ? pick(std::type_identity<ColumnTile<T, 4 / sizeof(T)>>{})
                           : pick(std::type_identity<ColumnTile<T, 1>>{});
}

}  // namespace opwright::group_norm_op
