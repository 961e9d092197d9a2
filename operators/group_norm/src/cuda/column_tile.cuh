#pragma once

#include "cuda/tile.cuh"

namespace group_norm_op {

/// A vector may span two groups: lanes below split() are in the lower.
template <typename T, int N>
class ColumnTile {
 public:
  using Element = T;
  using Vector = gpu::Vector<T, N>;
  static constexpr int kLanes = N;

  /// The per-channel skip and the bias of the thread's column.
  struct Addends {
    __device__ float skip(int lane) const { return skips[lane]; }
    __device__ float bias(int lane) const { return biases[lane]; }

    Vector skips = {};
    Vector biases = {};
  };

  __device__ ColumnTile(const Params& params, const Share& share) : params_(params), share_(share) {
    const Problem& problem = params.problem;
    const auto [row, column] = params.columns.divide(threadIdx.x);
    is_active_ = row < params.rows.value() && column * N < share.groups * group_channels();
    row_ = row;
    // A spare thread has no vectors, and reads the first column's constants to save branches.
    column_ = is_active_ ? column : 0;
    vectors_ = gpu::settled(is_active_ ? share.vectors(params, row) : 0);
    const auto [group, channel_in_group] = params.width.divide(column_ * N);
    group_ = group;
    split_ = min(N, group_channels() - channel_in_group);
    first_offset_ =
        gpu::settled((share.sample * problem.pixels + share.first_position + row) * problem.pitch +
                     share.first_channel + column * N);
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
      addends_.skips = Vector::load(static_cast<const T*>(pointers.skip) +
                                    share_.sample * params_.problem.channels + channel);
    }
    addends_.biases = Vector::rounded([](int) { return kNothing; });
    if (pointers.bias)
      addends_.biases = Vector::load(static_cast<const T*>(pointers.bias) + channel);
  }
  __device__ Addends addends(int /*k*/) const { return addends_; }

  __device__ Channels staged_channels() const {
    return {share_.first_channel, share_.groups * group_channels()};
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

  __device__ void take_statistics(const Statistics* groups) {
    const Statistics lower = groups[group_];
    const Statistics upper = groups[group_ + (split_ < N)];
#pragma unroll
    for (int lane = 0; lane < N; ++lane) {
      normalisers_[lane] = Normaliser(gpu::select(lane < split_, lower, upper),
                                      staged_affine(params_)[column_ * N + lane]);
    }
  }

  __device__ void normalise(int /*k*/, float (&values)[N]) const {
#pragma unroll
    for (int lane = 0; lane < N; ++lane) values[lane] = normalisers_[lane](values[lane]);
  }

 private:
  __device__ int group_channels() const { return params_.width.value(); }
  __device__ int rows() const { return params_.rows.value(); }
  // Odd, so that neighbouring columns write to different banks.
  __device__ int padded_rows() const { return rows() | 1; }

  const Params& params_;
  const Share share_;
  int row_;
  int column_;
  int group_;
  int split_;
  int vectors_;
  bool is_active_;
  std::int64_t first_offset_;
  Addends addends_;
  Normaliser normalisers_[N];
};

}  // namespace group_norm_op
