#pragma once

#include <opwright/sdk/cuda/exchange.cuh>

#include "cuda/tile.cuh"

namespace group_norm_op {

/// A large mean takes two passes, and a group with no spread at all may take three.
inline constexpr int kMaxPasses = 4;

/// A thread's part in turning the threads' sums into one group's statistics. The whole block waits
/// for that, so all that can be is worked out ahead.
template <typename T>
class Merger {
 public:
  Merger() = default;
  template <typename Tile>
  __device__ Merger(const Params& params, const Share& share, const Tile& tile)
      : params_(&params), rank_(share.rank) {
    const auto [group, lane] = params.merge_lanes.divide(threadIdx.x);
    const Range entries = tile.entries_of(group);
    const std::int64_t group_in_call =
        share.sample * params.problem.groups + share.first_group + group;
    group_ = group;
    lane_ = lane;
    // An empty range marks a thread that has no group.
    entries_.begin = gpu::settled(entries.begin + lane);
    entries_.end = gpu::settled(group < share.groups ? entries.end : 0);
    records_ = gpu::settled(params.mailbox.records + 2 * group_in_call * params.team_size.value());
  }

  /// Adds up the block's sums, then the team's. Returns whether any group's statistics are rough:
  /// all blocks of a team find the same bits, so they agree on that.
  __device__ bool operator()(int pass, const gpu::Ticket& ticket) const {
    const bool has_group = entries_.end > 0;
    bool is_rough = false;
    __syncthreads();
    if (__any_sync(gpu::kAllLanes, has_group)) {
      const float origin = pass > 0 && has_group ? statistics(*params_)[group_].mean() : 0;
      Sums sums = own_entries().across(lanes());
      if (params_->team_size.value() > 1) {
        if (has_group) sums = trade(sums, pass, ticket);
        sums = sums.across(lanes());
      }
      const Statistics found(sums, origin, params_->inverse_group_size, params_->problem.epsilon);
      if (pass > 0) __syncwarp();  // The other lanes have read their origin from there.
      if (has_group && lane_ == 0) statistics(*params_)[group_] = found;
      is_rough = has_group && found.is_rough<T>();
    }
    return __syncthreads_or(is_rough);
  }

 private:
  __device__ int lanes() const { return params_->merge_lanes.value(); }

  __device__ Sums own_entries() const {
    constexpr int kInFlight = 4;
    Sums total;
#pragma unroll 1
    for (int first = entries_.begin; first < entries_.end; first += kInFlight * lanes()) {
      Sums loaded[kInFlight];
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) {
        const int entry = first + k * lanes();
        if (entry < entries_.end) loaded[k] = gpu::shared_memory<Sums>()[entry];
      }
#pragma unroll
      for (const Sums& sums : loaded) total += sums;
    }
    return total;
  }

  /// Posts the block's sums, and adds up this lane's part of the team's.
  __device__ Sums trade(const Sums& own, int pass, gpu::Ticket ticket) const {
    // Passes alternate between two sets of records, as a peer may still be reading the last.
    const int team_size = params_->team_size.value();
    gpu::Record* records = records_ + pass % 2 * team_size;
    const std::uint64_t tag = ticket.launch() * kMaxPasses + pass;
    if (lane_ == 0) gpu::post(records + rank_, {{own.distances, own.squares}, tag});
    Sums team;
    const auto add = [&](const float(&values)[2]) { team += {values[0], values[1]}; };
    if (team_size <= lanes()) {
      gpu::collect<1>(params_->mailbox, records, tag, lane_, lanes(), team_size, add);
    } else {
      gpu::collect<5>(params_->mailbox, records, tag, lane_, lanes(), team_size, add);
    }
    return team;
  }

  const Params* params_;
  int rank_;
  int group_;
  int lane_;
  Range entries_;
  gpu::Record* records_;
};

}  // namespace group_norm_op
