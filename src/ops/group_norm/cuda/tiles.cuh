// Where one thread's vectors lie, and which channels they belong to, under each Tiling.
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

/// A vector may span two groups: lanes below split() are in the lower.
template <typename T, int N>
class ColumnTile {
 public:
  using Element = T;
  using Vector = gpu::Vector<T, N>;
  static constexpr int kLanes = N;

  __device__ ColumnTile(const Params& params, const Share& share) : params_(params), share_(share) {
    const Problem& problem = params.problem;
    const auto [row, column] = params.columns.divide(threadIdx.x);
    is_active_ = row < params.rows.value() && column * N < share.groups * group_channels();
    row_ = row;
    // A spare thread has no vectors, and reads the first column's constants to save branches.
    column_ = is_active_ ? column : 0;
    vectors_ = is_active_ ? share.vectors(params, row) : 0;
    const auto [group, channel_in_group] = params.group_width.divide(column_ * N);
    group_ = group;
    split_ = min(N, group_channels() - channel_in_group);
    first_offset_ = (share.sample * problem.pixels + share.first_position + row) * problem.pitch +
                    share.first_channel + column * N;
  }

  __device__ int split() const { return split_; }
  /// Within the slab.
  __device__ int lower_group() const { return group_; }
  __device__ int vectors() const { return vectors_; }
  __device__ T* address(const void* tensor, int k) const {
    return stepped<T>(params_, tensor, first_offset_, k);
  }

  __device__ void load_addends() {
    const Pointers& pointers = params_.pointers;
    const std::int64_t channel = share_.first_channel + column_ * N;
    if (params_.problem.skip == Skip::per_channel) {
      addends_.skip = Vector::load(static_cast<const T*>(pointers.skip) +
                                   share_.sample * params_.problem.channels + channel);
    }
    if (pointers.bias) addends_.bias = Vector::load(static_cast<const T*>(pointers.bias) + channel);
  }
  __device__ Addends<T, N> addends(int /*k*/) const { return addends_; }

  __device__ void fetch_affine() const {
#pragma unroll 1
    for (int channel = threadIdx.x; channel < share_.groups * group_channels();
         channel += blockDim.x) {
      shared_affine()[channel] = Affine::load(params_, share_.first_channel + channel);
    }
  }

  // Column plus group grows with the channel, so each group's entries end up side by side.
  __device__ void share_sums(const Sums& lower, const Sums& upper) const {
    if (!is_active_) return;
    Sums* entries = gpu::shared_memory<Sums>() + (column_ + group_) * padded_rows();
    const bool pads = row_ == 0 && padded_rows() != rows();
    entries[row_] = lower;
    if (pads) entries[rows()] = {};
    if (split_ == N) return;
    entries[padded_rows() + row_] = upper;
    if (pads) entries[padded_rows() + rows()] = {};
  }

  __device__ Range entries_of(int group) const {
    const int first_column = group * group_channels() / N;
    const int last_column = ((group + 1) * group_channels() - 1) / N;
    return {(first_column + group) * padded_rows(), (last_column + group + 1) * padded_rows()};
  }

  __device__ void take_affine() {
#pragma unroll
    for (int lane = 0; lane < N; ++lane) affine_[lane] = shared_affine()[column_ * N + lane];
  }

  __device__ void take_statistics(const Statistics* groups) {
    const Statistics lower = groups[group_];
    const Statistics upper = groups[group_ + (split_ < N)];
#pragma unroll
    for (int lane = 0; lane < N; ++lane) {
      normalisers_[lane] = Normaliser(gpu::select(lane < split_, lower, upper), affine_[lane]);
    }
  }

  __device__ void normalise(int /*k*/, const Vector& x, float (&y)[N]) const {
#pragma unroll
    for (int lane = 0; lane < N; ++lane) y[lane] = normalisers_[lane](x[lane]);
  }

 private:
  __device__ int group_channels() const { return params_.group_width.value(); }
  __device__ int rows() const { return params_.rows.value(); }
  // Odd, so that neighbouring columns write to different banks.
  __device__ int padded_rows() const { return rows() | 1; }
  __device__ Affine* shared_affine() const {
    return gpu::shared_memory<Affine>(params_.affine_offset);
  }

  const Params& params_;
  const Share share_;
  int row_;
  int column_;
  int group_;
  int split_;
  int vectors_;
  bool is_active_;
  std::int64_t first_offset_;
  Addends<T, N> addends_;
  Affine affine_[N];
  Normaliser normalisers_[N];
};

/// A vector lies in one group, but may span two channels.
template <typename T, int N>
class FlatTile {
 public:
  using Element = T;
  using Vector = gpu::Vector<T, N>;
  static constexpr int kLanes = N;

  __device__ FlatTile(const Params& params, const Share& share) : params_(params), share_(share) {
    const Problem& problem = params.problem;
    group_offset_ = is_channels_last()
                        ? share.sample * problem.pixels * problem.pitch + share.first_channel
                        : (share.sample * problem.channels + share.first_channel) * problem.pixels;
  }

  __device__ int split() const { return N; }
  __device__ int lower_group() const { return 0; }
  __device__ int vectors() const { return share_.vectors(params_, threadIdx.x); }
  __device__ T* address(const void* tensor, int k) const {
    if (!is_channels_last()) return stepped<T>(params_, tensor, group_offset_ + element(0), k);
    const auto [pixel, channel] = params_.run.divide(element(k));
    return stepped<T>(params_, tensor, group_offset_ + pixel * params_.problem.pitch + channel, 0);
  }

  __device__ void load_addends() const {}
  __device__ Addends<T, N> addends(int k) const {
    const Channels at = channels(k);
    const auto spread = [&](const T* values) {
      const T lower = values[at.lower];
      const T upper = values[at.lower + (at.split < N)];
      return Vector::of([&](int lane) { return gpu::select(lane < at.split, lower, upper); });
    };
    const Pointers& pointers = params_.pointers;
    Addends<T, N> result;
    if (params_.problem.skip == Skip::per_channel) {
      result.skip =
          spread(static_cast<const T*>(pointers.skip) + share_.sample * params_.problem.channels);
    }
    if (pointers.bias) result.bias = spread(static_cast<const T*>(pointers.bias));
    return result;
  }

  // Only warms the cache, as a group can have more channels than shared memory holds.
  __device__ void fetch_affine() const {
    if (vectors() == 0) return;
    const Affine affine = Affine::load(params_, channels(0).lower);
    asm volatile("" ::"f"(affine.gamma), "f"(affine.beta));
  }

  __device__ void share_sums(const Sums& own, const Sums& /*upper*/) const {
    const Sums warp = own.across(gpu::kWarpSize);
    if (threadIdx.x % gpu::kWarpSize == 0) {
      gpu::shared_memory<Sums>()[threadIdx.x / gpu::kWarpSize] = warp;
    }
  }

  __device__ Range entries_of(int /*group*/) const {
    return {0, static_cast<int>(blockDim.x / gpu::kWarpSize)};
  }

  __device__ void take_affine() const {}
  __device__ void take_statistics(const Statistics* groups) { statistics_ = groups[0]; }

  __device__ void normalise(int k, const Vector& x, float (&y)[N]) const {
    const Channels at = channels(k);
    const Normaliser lower(statistics_, Affine::load(params_, at.lower));
#pragma unroll
    for (int lane = 0; lane < N; ++lane) y[lane] = lower(x[lane]);
    if (at.split >= N) return;
    const Normaliser upper(statistics_, Affine::load(params_, at.lower + 1));
#pragma unroll
    for (int lane = 1; lane < N; ++lane) {
      if (lane >= at.split) y[lane] = upper(x[lane]);
    }
  }

 private:
  struct Channels {
    std::int64_t lower;
    int split;
  };

  __device__ bool is_channels_last() const { return N == 1 && params_.problem.channels_last; }

  __device__ std::int64_t element(int k) const {
    return (share_.first_position + (threadIdx.x + k * params_.rows.value())) * N;
  }

  __device__ Channels channels(int k) const {
    const auto [run, place] = params_.run.divide(element(k));
    if (N == 1) return {share_.first_channel + (is_channels_last() ? place : run), N};
    return {share_.first_channel + run,
            static_cast<int>(min(params_.run.value() - place, std::int64_t{N}))};
  }

  const Params& params_;
  const Share share_;
  std::int64_t group_offset_;
  Statistics statistics_;
};

}  // namespace opwright::group_norm_op
