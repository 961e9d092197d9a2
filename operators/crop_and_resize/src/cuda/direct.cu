#include <opwright/sdk/cuda/launch.cuh>

#include "cuda/blend.cuh"
#include "cuda/params.hpp"

namespace crop_and_resize_op {
namespace {

// Takes the fastest-changing coordinate off `index`.
__device__ std::int64_t peel(std::int64_t& index, const gpu::Divisor64& extent) {
  if (extent.value() == 1) return 0;
  const auto [rest, coordinate] = extent.divide(index);
  index = rest;
  return coordinate;
}

// One sample, walked through the channels.
template <typename T, int N>
class Sample {
  using Pixel = gpu::Vector<T, N>;

 public:
  Sample() = default;
  __device__ Sample(const DirectParams& params, const T* left, const T* right, Tap y, T* crop)
      : y_(y), crop_(crop) {
    // A sample that is outside reads the first row, to save a branch.
    const std::int64_t top = static_cast<unsigned>(max(y.low, 0)) * params.maps.row;
    const std::int64_t bottom = y.high > y.low ? top + params.maps.row : top;
    taps_[0] = left + top;
    taps_[1] = right + top;
    taps_[2] = left + bottom;
    taps_[3] = right + bottom;
  }

  __device__ Corners<T, N> load_next(const DirectParams& params) {
    const Corners<T, N> corners{Pixel::load(taps_[0]), Pixel::load(taps_[1]), Pixel::load(taps_[2]),
                                Pixel::load(taps_[3])};
#pragma unroll
    for (const T*& tap : taps_) tap = gpu::advanced(tap, params.maps.thread_channel);
    return corners;
  }

  __device__ void store_next(const DirectParams& params, const Corners<T, N>& corners, Tap x) {
    gpu::select(x.is_inside() && y_.is_inside(), corners.blend(y_, x), Pixel{}).store(crop_);
    crop_ = gpu::advanced(crop_, params.crops.thread_channel);
  }

 private:
  Tap y_;
  const T* taps_[4];
  T* crop_;
};

// The loads of kVectors vectors of channels in each of kRows rows are in flight together.
template <typename T, int N, int kVectors, int kRows>
__global__ void __launch_bounds__(DirectParams::kThreads)
    crop_direct(const __grid_constant__ DirectParams params) {
  const Problem& problem = params.problem;
  std::int64_t rest = gpu::grid_thread();
  const bool is_spare = rest >= params.threads;
  std::int64_t channel_group = peel(rest, params.inner_channel_groups);
  const auto column = static_cast<int>(peel(rest, params.columns));
  const auto first_row =
      static_cast<unsigned>(peel(rest, params.row_groups)) * params.row_group_step;
  const std::int64_t box_in_image = peel(rest, params.boxes);
  channel_group += peel(rest, params.outer_channel_groups);
  const std::int64_t image = rest;
  const std::int64_t box = image * problem.boxes + box_in_image;
  const std::int64_t channel = min(channel_group * params.channel_group_step, params.last_channel);
  const unsigned end_row = min(first_row + (params.rows_per_thread - 1U) * params.row_step + 1,
                               static_cast<unsigned>(problem.crop_height));
  const T* maps = static_cast<const T*>(params.pointers.maps) + image * params.maps.whole +
                  channel * params.maps.channel;
  T* crop = static_cast<T*>(params.pointers.crops) + box * params.crops.whole +
            channel * params.crops.channel + column * params.crops.column;
  gpu::await_previous_kernel();
  if (is_spare) return;

  const BoxSampler sampler(problem, params.pointers.rois, box);
  const Tap x = sampler.columns(column);
  const T* left = gpu::advanced(maps, max(x.low, 0) * params.maps.column);
  const T* right = gpu::advanced(maps, max(x.high, 0) * params.maps.column);
#pragma unroll 1
  for (unsigned next = first_row; next < end_row; next += kRows * params.row_step) {
    Sample<T, N> samples[kRows];
#pragma unroll
    for (int k = 0; k < kRows; ++k) {
      // With none left, a row is made twice.
      const unsigned row = next + k * params.row_step < end_row ? next + k * params.row_step : next;
      samples[k] = {params, left, right, sampler.rows(row), crop + row * params.crops.row};
    }
    const int vectors = N > 1 ? 1 : params.vectors_per_thread;
#pragma unroll 1
    for (int done = 0; done < vectors; done += kVectors) {
      Corners<T, N> corners[kVectors * kRows];
#pragma unroll
      for (int k = 0; k < kVectors * kRows; ++k) corners[k] = samples[k % kRows].load_next(params);
#pragma unroll
      for (int k = 0; k < kVectors * kRows; ++k)
        samples[k % kRows].store_next(params, corners[k], x);
    }
  }
}

}  // namespace

gpu::KernelFunction<DirectParams> direct_kernel(DType dtype, bool is_wide, int vectors_per_thread) {
  return dispatch_float(dtype, [&]<typename T>(std::type_identity<T>) {
    if (is_wide) return &crop_direct<T, gpu::kVectorSize<T>, 1, 1>;
    if (vectors_per_thread % 4 == 0) return &crop_direct<T, 1, 4, 1>;
    return vectors_per_thread % 3 == 0 ? &crop_direct<T, 1, 3, 2> : &crop_direct<T, 1, 1, 2>;
  });
}

}  // namespace crop_and_resize_op
