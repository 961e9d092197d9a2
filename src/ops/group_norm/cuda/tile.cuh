// What tiles are made of. There is one for each Tiling: it knows where a thread's vectors lie, and
// which groups and channels they belong to.
#pragma once

#include "kernels/cuda/vector.cuh"
#include "ops/group_norm/cuda/params.hpp"
#include "ops/group_norm/cuda/statistics.cuh"

namespace opwright::group_norm_op {

/// gamma and beta of one channel; halved if SiLU follows, since that is how it takes its input.
struct alignas(8) Affine {
  __device__ static Affine load(const Params& params, std::int64_t channel) {
    const Problem& problem = params.problem;
    const gpu::AnyFloat gamma(params.pointers.gamma, problem.gamma_dtype, channel);
    const gpu::AnyFloat beta(params.pointers.beta, problem.beta_dtype, channel);
    const float factor = problem.silu ? 0.5F : 1.0F;
    return {factor * gamma.value(), factor * beta.value()};
  }

  float gamma;
  float beta;
};

__device__ inline Affine* staged_affine(const Params& params) {
  return gpu::shared_memory<Affine>(params.affine_offset);
}

__device__ inline void stage_affine(const Params& params, std::int64_t first_channel, int count) {
#pragma unroll 1
  for (int channel = threadIdx.x; channel < count; channel += blockDim.x) {
    staged_affine(params)[channel] = Affine::load(params, first_channel + channel);
  }
}

/// All that turns an element of one channel into its result, but for the activation.
struct Normaliser {
  Normaliser() = default;
  __device__ Normaliser(const Statistics& group, const Affine& channel)
      : mean(group.mean),
        scale(group.inverse_deviation * channel.gamma),
        shift(fmaf(-group.mean_remainder, scale, channel.beta)) {}

  __device__ float operator()(float x) const { return fmaf(x - mean, scale, shift); }

  float mean;
  float scale;
  float shift;
};

/// The vectors of a per-channel skip and of the bias that go with one of X.
template <typename T, int N>
struct Addends {
  /// Adding -0 changes nothing, not even the sign of a zero.
  __device__ static gpu::Vector<T, N> nothing() {
    return gpu::Vector<T, N>::rounded([](int) { return -0.0F; });
  }

  gpu::Vector<T, N> skip = nothing();
  gpu::Vector<T, N> bias = nothing();
};

/// The part of a slab that one block has.
struct Share {
  __device__ Share(const Params& params, std::int64_t slab, int rank) {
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

}  // namespace opwright::group_norm_op
