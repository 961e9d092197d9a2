// What tiles are made of. There is one for each Tiling: it knows where a thread's vectors lie, and
// which groups and channels they belong to.
#pragma once

#include <opwright/sdk/cuda/vector.cuh>

#include "cuda/affine.cuh"
#include "cuda/statistics.cuh"

namespace group_norm_op {

__device__ inline Statistics* statistics(const Params& params) {
  return gpu::shared_memory<Statistics>(params.statistics_offset);
}

/// All that turns a distance from the origin into its result, but for the activation.
struct Normaliser {
  Normaliser() = default;
  __device__ Normaliser(const Statistics& group, const Affine& channel)
      : scale(group.inverse_deviation * channel.gamma),
        shift(fmaf(-group.offset, scale, channel.beta)) {}

  __device__ float operator()(float distance) const { return fmaf(distance, scale, shift); }

  float scale;
  float shift;
};

/// What stands for a missing skip or bias: adding -0 changes nothing, not even the sign of a zero.
inline constexpr float kNothing = -0.0F;

/// The part of a slab that one block has.
struct Share {
  __device__ Share(const Params& params, std::int64_t slab, int rank) : rank(rank) {
    const auto [sample_of_slab, slab_in_sample] = params.slabs_per_sample.divide(slab);
    sample = sample_of_slab;
    first_group = slab_in_sample * params.slab_groups;
    first_channel = first_group * params.group_channels;
    groups = static_cast<int>(
        min(std::int64_t{params.slab_groups}, params.problem.groups - first_group));
    first_position = std::int64_t{rank} * params.share;
    positions =
        static_cast<int>(min(std::int64_t{params.share}, params.positions - first_position));
  }

  /// How many vectors a thread in `row` has.
  __device__ int vectors(const Params& params, int row) const {
    return params.rows.divide(positions - row + params.rows.value() - 1).quotient;
  }

  int rank;
  std::int64_t sample;
  std::int64_t first_group;
  std::int64_t first_channel;
  std::int64_t first_position;
  int groups;
  int positions;
};

template <typename T>
__device__ T* stepped(const Params& params, const void* tensor, std::int64_t offset,
                      unsigned steps) {
  auto* first = reinterpret_cast<char*>(static_cast<T*>(const_cast<void*>(tensor)) + offset);
  return reinterpret_cast<T*>(first + std::uint64_t{steps} * params.step_bytes);
}

/// Which entries of the block's shared sums belong to one group.
struct Range {
  int begin;
  int end;
};

}  // namespace group_norm_op
