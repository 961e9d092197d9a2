// Copying images into a layout from which a gather can read 16 bytes of channels at a time.
#pragma once

#include <cstdint>

#include "opwright/dtype.hpp"
#include "opwright/sdk/cuda/divisor.hpp"
#include "opwright/sdk/cuda/launch.hpp"
#include "opwright/tensor.hpp"

namespace opwright::gpu {

/// From (N, C, H, W), linear or channels last, to (N, H, W, vectors). The channels form segments of
/// equal length, and each is padded with zeros to whole vectors.
struct ChannelsLastCopy {
  static constexpr int kThreads = 256;
  static constexpr int kTilePixels = 64;
  static constexpr int kTileVectors = 8;

  ChannelsLastCopy() = default;
  ChannelsLastCopy(const TensorDesc& source, std::int64_t segment_length)
      : images(source.shape[0]),
        pixels(source.shape[2] * source.shape[3]),
        image_stride(source.strides[0]),
        channel_stride(source.strides[1]),
        pixel_stride(source.strides[source.shape[3] > 1 ? 3 : 2]),
        segment_channels(static_cast<int>(segment_length)),
        segment_vectors(ceil_div(segment_length * size_of(source.dtype), kVectorBytes)),
        vectors(static_cast<int>(source.shape[1] / segment_length * segment_vectors.value())),
        pixel_tiles(ceil_div(pixels, kTilePixels)),
        vector_tiles(ceil_div(vectors, kTileVectors)) {}

  std::int64_t bytes() const { return images * pixels * vectors * kVectorBytes; }
  std::int64_t blocks() const { return images * pixel_tiles.value() * vector_tiles.value(); }

  std::int64_t images = 0;
  std::int64_t pixels = 0;
  std::int64_t image_stride = 0;
  std::int64_t channel_stride = 0;
  std::int64_t pixel_stride = 0;
  int segment_channels = 0;
  Divisor32 segment_vectors;
  /// Of one pixel of the copy.
  int vectors = 0;
  Divisor32 pixel_tiles;
  Divisor32 vector_tiles;
};

}  // namespace opwright::gpu
