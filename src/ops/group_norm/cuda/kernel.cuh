// The group-norm kernel. params.hpp explains its terms.
#pragma once

#include "kernels/cuda/exchange.cuh"
#include "ops/group_norm/cuda/tiles.cuh"

namespace opwright::group_norm_op {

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
  static constexpr int kBatch = batch_size(Vector::kBytes);

 public:
  __device__ SlabAgent(const Params& params, std::int64_t slab, int rank)
      : params_(params), rank_(rank), share_(params, slab, rank), tile_(params, share_) {}

  /// Reads the share, writes S, and leaves the threads' moments in shared memory.
  template <typename Meanwhile>
  __device__ void measure(Meanwhile while_first_loading) {
    if constexpr (kAdds) tile_.load_addends();
    for (int batch = 0; batch < params_.batches; ++batch) {
      load(batch, params_.pointers.x, values_);
      if constexpr (kAdds) load_skip(batch);
      if (batch == 0) {
        while_first_loading();
        tile_.fetch_affine();
      }
      if constexpr (kAdds) add_skip(batch, params_.pointers.sum);
      accumulate(batch);
      if (batch < params_.stashed_batches) {
        for_each(batch, [&](int slot, int k) { stash(k) = values_[slot]; });
      }
    }
    tile_.share_moments(lower_.moments(), upper_.moments());
  }

  /// Merges the moments of the block, then of the team, into each group's statistics.
  __device__ void merge_groups(std::uint32_t tag) {
    tile_.take_affine();
    const int lanes = 1 << params_.merge_lanes_log2;
    const int lane = threadIdx.x & (lanes - 1);
    for (int group = threadIdx.x >> params_.merge_lanes_log2;
         __any_sync(gpu::kAllLanes, group < share_.groups);
         group += blockDim.x >> params_.merge_lanes_log2) {
      const bool exists = group < share_.groups;
      Moments moments;
      if (exists) {
        const Range range = tile_.moments_of(group);
        for (int entry = range.begin + lane; entry < range.end; entry += lanes) {
          moments = merge<T>(moments, gpu::shared_memory<Moments>()[entry]);
        }
      }
      moments = merge_lanes<T>(moments, lanes);
      if (params_.team_size.value() > 1) {
        if (exists) moments = trade(moments, group, tag, lane, lanes);
        moments = merge_lanes<T>(moments, lanes);
      }
      if (exists && lane == 0)
        statistics()[group] = Statistics::of(moments, params_.problem.epsilon);
    }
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

  __device__ void load(int batch, const void* tensor, Vector (&into)[kBatch]) const {
    for_each(batch, [&](int slot, int k) { into[slot] = Vector::load(tile_.address(tensor, k)); });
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

  __device__ void accumulate(int batch) {
    if (batch * kBatch >= tile_.vectors()) return;
    if (batch == 0) {
      lower_.start_at(values_[0][0]);
      upper_.start_at(values_[0][kLanes - 1]);
    }
    const int split = tile_.split();
    float sums[kLanes] = {};
    float squares[kLanes] = {};
    float vectors = 0;
    for_each(batch, [&](int slot, int) {
      vectors += 1;
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) {
        const float origin =
            gpu::select(lane < split, lower_.moments().origin, upper_.moments().origin);
        const float distance = values_[slot][lane] - origin;
        sums[lane] += distance;
        squares[lane] = fmaf(distance, distance, squares[lane]);
      }
    });
    const auto add_lanes = [&](RunningMoments& moments, bool is_lower) {
      float sum = 0;
      float square = 0;
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) {
        if ((lane < split) != is_lower) continue;
        sum += sums[lane];
        square += squares[lane];
      }
      moments.add(sum, square, vectors * (is_lower ? split : kLanes - split));
    };
    add_lanes(lower_, true);
    add_lanes(upper_, false);
  }

  /// Posts the block's moments of a group, and merges this lane's part of the team's.
  __device__ Moments trade(const Moments& own, int group, std::uint32_t tag, int lane,
                           int lanes) const {
    const int team_size = params_.team_size.value();
    const std::int64_t first_record =
        (share_.sample * params_.problem.groups + share_.first_group + group) * team_size;
    if (lane == 0) {
      gpu::post(params_.mailbox, first_record + rank_, {{own.origin, own.sum, own.squares}, tag});
    }
    Moments team;
    gpu::collect(
        params_.mailbox, tag, first_record, lane, lanes, team_size,
        [&](int rank, const gpu::Record& record) {
          const float count = Share::positions_of(params_, rank) * tile_.elements_per_position();
          team = merge<T>(team, {record.values[0], record.values[1], record.values[2], count});
        });
    return team;
  }

  const Params& params_;
  const int rank_;
  const Share share_;
  Tile tile_;
  Vector values_[kBatch] = {};
  Vector skips_[kBatch];
  RunningMoments lower_;
  RunningMoments upper_;
};

template <typename Tile, bool kAdds>
__global__ void __launch_bounds__(kMaxThreads, 1)
    group_norm(const __grid_constant__ Params params) {
  __shared__ std::uint32_t tag;
  const auto [team, rank] = params.team_size.divide(blockIdx.x);
  bool draws_tag = params.team_size.value() > 1 && threadIdx.x == blockDim.x - 1;
  for (std::int64_t slab = team; slab < params.slabs; slab += params.teams) {
    SlabAgent<Tile, kAdds> agent(params, slab, rank);
    gpu::await_previous_kernel();  // As late as can be, since the set-up above reads no memory.
    agent.measure([&] {
      if (draws_tag) tag = gpu::draw_tag(params.mailbox);
      draws_tag = false;
    });
    __syncthreads();
    agent.merge_groups(tag);
    __syncthreads();
    agent.normalise();
  }
}

template <typename T>
gpu::KernelFunction<Params> kernel_for(Tiling tiling, int vector_bytes, bool adds) {
  const auto pick = [&]<typename Tile>(std::type_identity<Tile>) {
    return adds ? group_norm<Tile, true> : group_norm<Tile, false>;
  };
  constexpr int kWide = gpu::kVectorSize<T>;
  if (tiling == Tiling::flat) {
    return vector_bytes == gpu::kVectorBytes ? pick(std::type_identity<FlatTile<T, kWide>>{})
                                             : pick(std::type_identity<FlatTile<T, 1>>{});
  }
  if (vector_bytes == gpu::kVectorBytes) return pick(std::type_identity<ColumnTile<T, kWide>>{});
  return vector_bytes == 4 ? pick(std::type_identity<ColumnTile<T, 4 / sizeof(T)>>{})
                           : pick(std::type_identity<ColumnTile<T, 1>>{});
}

}  // namespace opwright::group_norm_op
