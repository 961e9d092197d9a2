#include "kernels/cuda/launch.cuh"
#include "ops/crop_and_resize/cuda/blend.cuh"
#include "ops/crop_and_resize/cuda/params.hpp"

namespace opwright::crop_and_resize_op {
namespace {

// Takes the fastest-changing coordinate off `index`.
__device__ std::int64_t peel(std::int64_t& index, const gpu::Divisor64& extent) {
  const auto [rest, coordinate] = extent.divide(index);
  index = rest;
  return coordinate;
}

struct Rows {
  __device__ Rows(const DirectParams& params, std::int64_t group)
      : first(group * params.row_group_step),
        end(min(first + std::int64_t{params.rows_per_thread} * params.row_step,
                std::int64_t{params.problem.crop_height})) {}

  std::int64_t first;
  std::int64_t end;
};

template <typename T>
__global__ void __launch_bounds__(DirectParams::kThreads)
    crop_planar(const __grid_constant__ DirectParams params) {
  using Pixel = gpu::Vector<T, 1>;
  constexpr int kInFlight = 4;
  const Problem& problem = params.problem;
  std::int64_t box = gpu::grid_thread();
  const bool is_spare = box >= params.threads;
  const auto column = static_cast<int>(peel(box, params.crop_width));
  const Rows rows(params, peel(box, params.row_groups));
  // Boxes change before channels do, so that the planes in use stay in the caches.
  const std::int64_t box_in_image = peel(box, params.boxes);
  const std::int64_t first_channel = peel(box, params.channel_groups) * params.channels_per_thread;
  const std::int64_t image = box;
  box = image * problem.boxes + box_in_image;
  const auto channels = static_cast<int>(
      min(std::int64_t{params.channels_per_thread}, problem.channels - first_channel));
  const T* planes = static_cast<const T*>(params.pointers.maps) +
                    (image * problem.channels + first_channel) * problem.image_pixels();
  T* crops = static_cast<T*>(params.pointers.crops) +
             (box * problem.channels + first_channel) * problem.crop_pixels() + column;
  gpu::await_previous_kernel();
  if (is_spare) return;

  const BoxSampler sampler(problem, params.pointers.rois, box);
  const Tap x = sampler.columns(column);
  for (std::int64_t row = rows.first; row < rows.end; row += params.row_step) {
    const Tap y = sampler.rows(static_cast<int>(row));
    const bool is_inside = x.is_inside() && y.is_inside();
    const auto offset_of = [&](int i, int j) { return std::int64_t{i} * problem.width + j; };
    const T* taps[] = {planes + offset_of(y.low, x.low), planes + offset_of(y.low, x.high),
                       planes + offset_of(y.high, x.low), planes + offset_of(y.high, x.high)};
    T* crop = crops + row * problem.crop_width;
    for (int left = channels; left > 0; left -= kInFlight) {
      Corners<T, 1> corners[kInFlight] = {};
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) {
        if (is_inside && k < left) {
          corners[k] = {Pixel::load(taps[0]), Pixel::load(taps[1]), Pixel::load(taps[2]),
                        Pixel::load(taps[3])};
        }
#pragma unroll
        for (const T*& tap : taps) tap = gpu::advanced(tap, problem.image_pixels());
      }
#pragma unroll
      for (int k = 0; k < kInFlight; ++k, crop = gpu::advanced(crop, problem.crop_pixels())) {
        if (k < left) corners[k].blend(y, x).store(crop);
      }
    }
  }
}

template <typename T, int N>
__global__ void __launch_bounds__(DirectParams::kThreads)
    crop_interleaved(const __grid_constant__ DirectParams params) {
  const Problem& problem = params.problem;
  std::int64_t box = gpu::grid_thread();
  const bool is_spare = box >= params.threads;
  const std::int64_t channel = peel(box, params.channel_groups) * N;
  const auto column = static_cast<int>(peel(box, params.crop_width));
  const Rows rows(params, peel(box, params.row_groups));
  const std::int64_t image = params.boxes.divide(box).quotient;
  const T* pixels = static_cast<const T*>(params.pointers.maps) +
                    image * problem.image_pixels() * problem.pitch + channel;
  T* crop = static_cast<T*>(params.pointers.crops) +
            (box * problem.crop_pixels() + column) * problem.pitch + channel;
  gpu::await_previous_kernel();
  if (is_spare) return;

  const BoxSampler sampler(problem, params.pointers.rois, box);
  const Tap x = sampler.columns(column);
  for (std::int64_t row = rows.first; row < rows.end; row += params.row_step) {
    const Tap y = sampler.rows(static_cast<int>(row));
    Corners<T, N> corners = {};
    if (x.is_inside() && y.is_inside()) {
      corners = Corners<T, N>::at(y, x, [&](int i, int j) {
        return gpu::Vector<T, N>::load(pixels +
                                       (std::int64_t{i} * problem.width + j) * problem.pitch);
      });
    }
    corners.blend(y, x).store(crop + row * (problem.crop_width * problem.pitch));
  }
}

}  // namespace

gpu::KernelFunction<DirectParams> planar_kernel(DType dtype) {
  return dispatch_float(dtype, []<typename T>(std::type_identity<T>) { return &crop_planar<T>; });
}

gpu::KernelFunction<DirectParams> interleaved_kernel(DType dtype, bool is_wide) {
  return dispatch_float(dtype, [&]<typename T>(std::type_identity<T>) {
    return is_wide ? crop_interleaved<T, gpu::kVectorSize<T>> : crop_interleaved<T, 1>;
  });
}

}  // namespace opwright::crop_and_resize_op
