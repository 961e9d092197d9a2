// The tiles in which a thread keeps to one group. Either a block has one, or each is within a warp.
#pragma once

#include <opwright/sdk/cuda/shared_array.cuh>

#include "cuda/tile.cuh"

namespace group_norm_op {

/// The per-channel skip and the bias of a vector whose lanes from `split` on are in a second
/// channel.
struct ChannelAddends {
  __device__ float skip(int lane) const { return gpu::select(lane < split, skips[0], skips[1]); }
  __device__ float bias(int lane) const { return gpu::select(lane < split, biases[0], biases[1]); }

  float skips[2] = {kNothing, kNothing};
  float biases[2] = {kNothing, kNothing};
  int split;
};

template <typename T, int N>
class GroupTile {
 public:
  using Element = T;
  using Vector = gpu::Vector<T, N>;
  static constexpr int kLanes = N;

  __device__ GroupTile(const Params& params, const Share& share) : params_(params), share_(share) {
    const auto [group, row] = params.rows.divide(threadIdx.x);
    group_ = group;
    row_ = row;
    vectors_ = gpu::settled(group < share.groups ? share.vectors(params, row) : 0);
  }

  __device__ int split() const { return N; }
  __device__ int lower_group() const { return group_; }
  __device__ int vectors() const { return vectors_; }

  __device__ void share_sums(const Sums& own, const Sums& /*upper*/) const {
    const Sums total = own.across(params_.rows.value());
    if (row_ % gpu::kWarpSize == 0) {
      gpu::shared_memory<Sums>()[group_ + row_ / gpu::kWarpSize] = total;
    }
  }

  __device__ Range entries_of(int group) const {
    return {group, group + ceil_div(params_.rows.value(), gpu::kWarpSize)};
  }

  __device__ void take_statistics(const Statistics* groups) { statistics_ = groups[group_]; }

 protected:
  __device__ const T* channel_skips() const {
    return static_cast<const T*>(params_.pointers.skip) + share_.sample * params_.problem.channels;
  }

  /// For a vector whose lanes from `split` on are in the channel after `channel`.
  __device__ ChannelAddends addends_of(std::int64_t channel, int split) const {
    ChannelAddends result{.split = N == 1 ? 1 : split};
    const auto fetch = [&](const T* values, float(&pair)[2]) {
      pair[0] = gpu::widen(values[channel]);
      pair[1] = gpu::widen(values[channel + (split < N)]);
    };
    if (params_.problem.skip == Skip::per_channel) fetch(channel_skips(), result.skips);
    if (params_.pointers.bias) fetch(static_cast<const T*>(params_.pointers.bias), result.biases);
    return result;
  }

  const Params& params_;
  const Share share_;
  int group_;
  int row_;
  int vectors_;
  Statistics statistics_;
};

/// A vector may span two channels. Those of the share have their Affine in shared memory.
template <typename T, int N>
class PlaneTile : public GroupTile<T, N> {
  using GroupTile<T, N>::params_;
  using GroupTile<T, N>::share_;

 public:
  __device__ PlaneTile(const Params& params, const Share& share)
      : GroupTile<T, N>(params, share), affine_(params.affine_offset) {
    const Problem& problem = params.problem;
    const auto [channel, pixel] = params.run.divide(share.first_position * N);
    first_channel_ = share.first_channel + channel;
    first_pixel_ = static_cast<int>(pixel);
    own_pixel_ = first_pixel_ + (this->group_ * share.positions + this->row_) * N;
    first_offset_ = gpu::settled(
        (share.sample * problem.channels + first_channel_) * problem.pixels + own_pixel_);
  }

  __device__ T* address(const void* tensor, int k) const {
    return stepped<T>(params_, tensor, first_offset_, k);
  }

  __device__ void load_addends() const {
    if (this->vectors_ == 0) return;
    const std::int64_t channel = first_channel_ + place(0).channel;
    if (params_.problem.skip == Skip::per_channel) gpu::prefetch(this->channel_skips() + channel);
    if (params_.pointers.bias)
      gpu::prefetch(static_cast<const T*>(params_.pointers.bias) + channel);
  }

  __device__ ChannelAddends addends(int k) const {
    const Place at = place(k);
    return this->addends_of(first_channel_ + at.channel, at.split);
  }

  __device__ Channels staged_channels() const {
    const int last =
        params_.width.divide(first_pixel_ + share_.groups * share_.positions * N - 1).quotient;
    return {first_channel_, last + 1};
  }

  __device__ void take_statistics(const Statistics* groups) {
    GroupTile<T, N>::take_statistics(groups);
    // Places are cheaper to work out again than to keep in registers.
    own_pixel_ = gpu::settled(own_pixel_);
  }

  __device__ void normalise(int k, float (&values)[N]) const {
    const Place at = place(k);
    const Normaliser lower(this->statistics_, affine_[at.channel]);
    if (at.split >= N) {
#pragma unroll
      for (float& value : values) value = lower(value);
      return;
    }
    const Normaliser upper(this->statistics_, affine_[at.channel + 1]);
#pragma unroll
    for (int lane = 0; lane < N; ++lane) {
      values[lane] = gpu::select(lane < at.split, lower, upper)(values[lane]);
    }
  }

 private:
  struct Place {
    int channel;
    int split;
  };

  __device__ Place place(int k) const {
    const auto [channel, pixel] = params_.width.divide(own_pixel_ + k * params_.rows.value() * N);
    return {channel, N == 1 ? N : params_.width.value() - pixel};
  }

  gpu::SharedArray<Affine> affine_;
  std::int64_t first_channel_;
  std::int64_t first_offset_;
  // From the start of the first channel: the share's first element, and this thread's.
  int first_pixel_;
  int own_pixel_;
};

/// Works out each element's place and channel by itself, in 64 bits.
template <typename T>
class GeneralTile : public GroupTile<T, 1> {
  using GroupTile<T, 1>::params_;
  using GroupTile<T, 1>::share_;

 public:
  using GroupTile<T, 1>::GroupTile;

  __device__ T* address(const void* tensor, int k) const {
    const Problem& problem = params_.problem;
    const auto [channel, pixel] = place(k);
    const std::int64_t offset =
        problem.channels_last
            ? (share_.sample * problem.pixels + pixel) * problem.pitch + channel
            : (share_.sample * problem.channels + channel) * problem.pixels + pixel;
    return stepped<T>(params_, tensor, offset, 0);
  }

  __device__ ChannelAddends addends(int k) const { return this->addends_of(place(k).channel, 1); }
  __device__ void load_addends() const {}
  __device__ Channels staged_channels() const { return {}; }

  __device__ void normalise(int k, float (&values)[1]) const {
    const Affine affine = AffineLoad(params_, place(k).channel).get();
    values[0] = Normaliser(this->statistics_, affine)(values[0]);
  }

 private:
  struct Place {
    std::int64_t channel;
    std::int64_t pixel;
  };

  __device__ Place place(int k) const {
    const auto [run, along] =
        params_.run.divide(share_.first_position + (threadIdx.x + k * params_.rows.value()));
    return params_.problem.channels_last ? Place{share_.first_channel + along, run}
                                         : Place{share_.first_channel + run, along};
  }
};

}  // namespace group_norm_op
