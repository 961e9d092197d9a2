// One thread's work on one position. params.hpp explains the terms.
#pragma once

#include <opwright/sdk/cuda/vector.cuh>

#include "cuda/activation.cuh"
#include "cuda/fused/params.hpp"

namespace fused_norm_op {

template <typename T, int N, bool kChannelsLast>
class PositionAgent {
  using Vector = gpu::Vector<T, N>;
  /// Of one vector.
  static constexpr int kPixels = kChannelsLast ? 1 : N;
  static constexpr int kChannels = kChannelsLast ? N : 1;

 public:
  /// It reads no tensor, so it can run while the kernel before this one still does.
  __device__ explicit PositionAgent(const Params& params)
      : params_(params), problem_(params.problem) {
    std::int64_t position = find_place();
    exists_ = position < params.positions;
    Coordinates at;
#pragma unroll
    for (int axis = kAxes - 1; axis >= 0; --axis) {
      const auto [rest, index] = params.extents[axis].divide(position);
      at[axis] = index * (axis == kAxes - 1 ? kPixels : 1);
      position = rest;
    }
    sample_ = position;
    source_ = problem_.source_of(at);
    y_ = static_cast<T*>(params.pointers.y) + problem_.y.offset_of(sample_, at);
    x_offset_ = problem_.x.offset_of(sample_, source_.at);
    // A thread with no columns of X still takes part in its warp's shuffles.
    columns_ = exists_ && source_.kind == Source::Kind::x ? params.columns : 0;
  }

  __device__ void run() {
    const int first_pass = problem_.statistic == Statistic::group   ? kWrite
                           : problem_.statistic == Statistic::layer ? kFindMean
                                                                    : kFindSpread;
    const bool holds_all = params_.columns <= kHeldColumns << params_.team_shift;
#pragma unroll 1
    for (int pass = first_pass; pass <= kWrite; ++pass) {
      float distances[kPixels] = {};
      float squares[kPixels] = {};
#pragma unroll 1
      for (int first = member_; first < columns_; first += kHeldColumns << params_.team_shift) {
        if (pass == first_pass || !holds_all) hold(first, pass == first_pass);
        if (pass == kWrite) {
          write(first);
        } else {
          add_up(first, distances, squares);
        }
      }
      if (pass != kWrite) conclude(pass, distances, squares);
    }
    if (exists_) fill_other_columns();
  }

 private:
  enum Pass { kFindMean, kFindSpread, kWrite };

  /// Returns the position. The lanes that are adjacent in memory are adjacent in the warp.
  __device__ std::int64_t find_place() {
    const int shift = params_.team_shift;
    if constexpr (kChannelsLast) {
      member_ = threadIdx.x & ((1 << shift) - 1);
      return gpu::grid_thread() >> shift;
    } else {
      const int lane = threadIdx.x % gpu::kWarpSize;
      const int width = gpu::kWarpSize >> shift;
      member_ = lane >> (5 - shift);
      return gpu::grid_thread() / gpu::kWarpSize * width + (lane & (width - 1));
    }
  }

  __device__ float sum_over_team(float value) const {
    const int nearest = kChannelsLast ? 1 : gpu::kWarpSize >> params_.team_shift;
#pragma unroll 1
    for (int gap = nearest; gap < nearest << params_.team_shift; gap *= 2)
      value += __shfl_xor_sync(gpu::kAllLanes, value, gap);
    return value;
  }

  /// Calls `body(slot, channel)` with the first channel of each column that is held.
  template <typename Body>
  __device__ void for_each_held(int first, Body body) const {
#pragma unroll
    for (int slot = 0; slot < kHeldColumns; ++slot) {
      const int column = first + (slot << params_.team_shift);
      if (column < columns_) body(slot, column * kChannels);
    }
  }

  /// Of X, S or Y, whose vectors are whole.
  __device__ static std::int64_t offset_of(const Layout& layout, int channel) {
    return kChannelsLast ? channel : channel * layout.channel;
  }

  __device__ Vector read(Operand operand, const T* position, const Layout& layout,
                         int channel) const {
    const T* const from = position + channel * layout.channel;
    if (N == 1 || (params_.has_vectors >> operand & 1) != 0) return Vector::load(from);
    const bool is_upsampled =
        (operand == kScale || operand == kShift) && params_.factors[kAxes - 1].value() > 1;
    const std::int64_t step = kChannelsLast  ? layout.channel
                              : is_upsampled ? 0
                                             : layout.axes[kAxes - 1];
    return Vector::of([&](int lane) { return from[lane * step]; });
  }

  __device__ const T* position_in(const void* tensor, const Layout& layout,
                                  const Coordinates& at) const {
    return static_cast<const T*>(tensor) + layout.offset_of(sample_, at);
  }

  __device__ void hold(int first, bool is_first_pass) {
    const Pointers& pointers = params_.pointers;
    for_each_held(first, [&](int slot, int channel) {
      held_[slot] = Vector::load(static_cast<const T*>(pointers.x) + x_offset_ +
                                 offset_of(problem_.x, channel));
    });
    if (pointers.skip == nullptr) return;
    const T* const skip = position_in(pointers.skip, problem_.skip, source_.at);
    Vector skips[kHeldColumns];
    for_each_held(first, [&](int slot, int channel) {
      skips[slot] = read(kSkip, skip, problem_.skip, channel);
    });
    for_each_held(first, [&](int slot, int channel) {
      // Adding -0 changes nothing, not even the sign of a zero.
      Vector bias = Vector::rounded([](int) { return -0.0F; });
      if (pointers.bias != nullptr)
        bias = read(kBias, static_cast<const T*>(pointers.bias), {.channel = 1}, channel);
      const Vector x = held_[slot];
      held_[slot] =
          Vector::rounded([&](int lane) { return x[lane] + skips[slot][lane] + bias[lane]; });
      if (pointers.sum != nullptr && is_first_pass && !source_.is_padding)
        held_[slot].store(static_cast<T*>(pointers.sum) + x_offset_ +
                          offset_of(problem_.x, channel));
    });
  }

  __device__ void add_up(int first, float (&distances)[kPixels], float (&squares)[kPixels]) const {
    for_each_held(first, [&](int slot, int /*channel*/) {
#pragma unroll
      for (int lane = 0; lane < N; ++lane) {
        const int pixel = lane % kPixels;
        const float distance = held_[slot][lane] - pixels_[pixel].centre;
        distances[pixel] += distance;
        squares[pixel] = fmaf(distance, distance, squares[pixel]);
      }
    });
  }

  __device__ void conclude(int pass, const float (&distances)[kPixels],
                           const float (&squares)[kPixels]) {
#pragma unroll
    for (int pixel = 0; pixel < kPixels; ++pixel) {
      const float distance =
          problem_.statistic == Statistic::layer ? sum_over_team(distances[pixel]) : 0;
      if (pass == kFindMean) {
        pixels_[pixel].centre = distance / static_cast<float>(problem_.norm.channels);
      } else {
        pixels_[pixel] = normaliser_of_pixel(problem_, pixels_[pixel].centre, distance,
                                             sum_over_team(squares[pixel]));
      }
    }
  }

  /// Calls `body(lane, value)` with each lane's entry in one of the table's arrays.
  template <typename Body>
  __device__ static void look_up(const float* entry, Body body) {
    constexpr int kWidth = kChannels > 1 ? gpu::kVectorSize<float> : 1;
    gpu::Vector<float, kWidth> values[kChannels / kWidth];
#pragma unroll
    for (int i = 0; i < kChannels / kWidth; ++i)
      values[i] = gpu::Vector<float, kWidth>::load(entry + i * kWidth);
#pragma unroll
    for (int lane = 0; lane < N; ++lane)
      body(lane, values[lane % kChannels / kWidth][lane % kWidth]);
  }

  __device__ void write(int first) const {
    const Pointers& pointers = params_.pointers;
    const T* scale = nullptr;
    const T* shift = nullptr;
    if (pointers.scale != nullptr || pointers.shift != nullptr) {
      Coordinates coarse;
#pragma unroll
      for (int axis = 0; axis < kAxes; ++axis)
        coarse[axis] = params_.factors[axis].divide(source_.at[axis]).quotient;
      scale = position_in(pointers.scale, problem_.scale, coarse);
      shift = position_in(pointers.shift, problem_.shift, coarse);
    }
    const std::int64_t first_entry = Table::first_of(problem_, sample_);
    for_each_held(first, [&](int slot, int channel) {
      const std::int64_t entry = first_entry + channel;
      float y[N];
      if (problem_.statistic == Statistic::group) {
        look_up(params_.table.centres + entry,
                [&](int lane, float centre) { y[lane] = held_[slot][lane] - centre; });
      } else {
#pragma unroll
        for (int lane = 0; lane < N; ++lane) {
          const Normaliser& pixel = pixels_[lane % kPixels];
          y[lane] = fmaf(held_[slot][lane] - pixel.centre, pixel.scale, pixel.shift);
        }
      }
      float scales[N];
      look_up(params_.table.scales + entry, [&](int lane, float value) { scales[lane] = value; });
      look_up(params_.table.shifts + entry,
              [&](int lane, float value) { y[lane] = fmaf(y[lane], scales[lane], value); });
      if (pointers.scale != nullptr) {
        const Vector factors = read(kScale, scale, problem_.scale, channel);
#pragma unroll
        for (int lane = 0; lane < N; ++lane) y[lane] *= factors[lane];
      }
      if (pointers.shift != nullptr) {
        const Vector terms = read(kShift, shift, problem_.shift, channel);
#pragma unroll
        for (int lane = 0; lane < N; ++lane) y[lane] += terms[lane];
      }
      group_norm_op::activate<T>(y, problem_.activation);
      Vector::rounded([&](int lane) { return y[lane]; }).store(y_ + offset_of(problem_.y, channel));
    });
  }

  /// With the past, or with zeros.
  __device__ void fill_other_columns() const {
    const int copied = source_.kind == Source::Kind::past ? params_.columns : 0;
    const T* const past = position_in(params_.pointers.past, problem_.past, source_.at);
#pragma unroll 2
    for (int column = columns_ + member_; column < params_.output_columns;
         column += 1 << params_.team_shift) {
      const int channel = column * kChannels;
      const Vector value = column < copied ? read(kPast, past, problem_.past, channel) : Vector{};
      value.store(y_ + offset_of(problem_.y, channel));
    }
  }

  const Params& params_;
  const Problem& problem_;
  bool exists_;
  /// Which lane of its team it is.
  int member_;
  int columns_;
  std::int64_t sample_;
  std::int64_t x_offset_;
  Source source_;
  T* y_;
  Normaliser pixels_[kPixels] = {};
  Vector held_[kHeldColumns] = {};
};

}  // namespace fused_norm_op
