// The device's side of channels_last.hpp.
#pragma once

#include "opwright/sdk/cuda/channels_last.hpp"
#include "opwright/sdk/cuda/vector.cuh"

namespace opwright::gpu {

/// Vector number `vector` of one pixel of the copy, whose first channel in the source is `pixel`.
template <typename T>
__device__ Vector<T> padded_channels(const ChannelsLastCopy& copy, const T* pixel,
                                     std::int64_t channel_stride, int vector) {
  const auto [segment, within] = copy.segment_vectors.divide(vector);
  const int first = within * kVectorSize<T>;
  const int count = copy.segment_channels - first;
  const T* from = pixel + (std::int64_t{segment} * copy.segment_channels + first) * channel_stride;
  return Vector<T>::of([&](int lane) { return lane < count ? from[lane * channel_stride] : T{}; });
}

/// The work of block number `block`, all of whose kThreads threads call this.
template <typename T>
__device__ void copy_to_channels_last(const ChannelsLastCopy& copy, int block, const T* from,
                                      T* to) {
  constexpr int kPixels = ChannelsLastCopy::kTilePixels;
  constexpr int kVectors = ChannelsLastCopy::kTileVectors;
  constexpr int kRounds = kPixels * kVectors / ChannelsLastCopy::kThreads;
  __shared__ Vector<T> tile[kPixels][kVectors + 1];

  const auto [rest, pixel_tile] = copy.pixel_tiles.divide(block);
  const auto [image, vector_tile] = copy.vector_tiles.divide(rest);
  const std::int64_t first_pixel = std::int64_t{pixel_tile} * kPixels;
  const int first_vector = vector_tile * kVectors;
  const auto exists = [&](int pixel, int vector) {
    return first_pixel + pixel < copy.pixels && first_vector + vector < copy.vectors;
  };

  Vector<T> held[kRounds];
  const int column = threadIdx.x % kPixels;
  const auto vector_of = [](int round) {
    return static_cast<int>(round * ChannelsLastCopy::kThreads + threadIdx.x) / kPixels;
  };
  const T* source = from + image * copy.image_stride + (first_pixel + column) * copy.pixel_stride;
#pragma unroll
  for (int round = 0; round < kRounds; ++round) {
    // Past the last vector this repeats it, so that no branch keeps the rounds' loads apart.
    const int vector = min(first_vector + vector_of(round), copy.vectors - 1);
    held[round] = {};
    if (exists(column, 0)) held[round] = padded_channels(copy, source, copy.channel_stride, vector);
  }
#pragma unroll
  for (int round = 0; round < kRounds; ++round) tile[column][vector_of(round)] = held[round];
  __syncthreads();
#pragma unroll
  for (int round = 0; round < kRounds; ++round) {
    const int item = round * ChannelsLastCopy::kThreads + threadIdx.x;
    const int pixel = item / kVectors;
    const int vector = item % kVectors;
    if (!exists(pixel, vector)) continue;
    const std::int64_t index =
        (image * copy.pixels + first_pixel + pixel) * copy.vectors + first_vector + vector;
    tile[pixel][vector].store(to + index * kVectorSize<T>);
  }
}

}  // namespace opwright::gpu
