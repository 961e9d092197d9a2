// Planes are interleaved, sampled along the channels, and split into planes again. Part of
// crops.cpp, and included once for each target.
#if defined(OPWRIGHT_CROP_AND_RESIZE_STAGED_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OPWRIGHT_CROP_AND_RESIZE_STAGED_INL
#undef OPWRIGHT_CROP_AND_RESIZE_STAGED_INL
#else
#define OPWRIGHT_CROP_AND_RESIZE_STAGED_INL
#endif

#include <algorithm>
#include <array>

#include "cpu/blend-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace crop_and_resize_op::HWY_NAMESPACE {

using Quad = std::array<Floats, 4>;

// Transposes the 4 x 4 square in each 128-bit block.
HWY_INLINE Quad transpose(const Quad& in) {
  const Floats even_lower = hn::InterleaveLower(kFloats, in[0], in[2]);
  const Floats even_upper = hn::InterleaveUpper(kFloats, in[0], in[2]);
  const Floats odd_lower = hn::InterleaveLower(kFloats, in[1], in[3]);
  const Floats odd_upper = hn::InterleaveUpper(kFloats, in[1], in[3]);
  return {hn::InterleaveLower(kFloats, even_lower, odd_lower),
          hn::InterleaveUpper(kFloats, even_lower, odd_lower),
          hn::InterleaveLower(kFloats, even_upper, odd_upper),
          hn::InterleaveUpper(kFloats, even_upper, odd_upper)};
}

// Where block `block` of vector `vector` of a transposed Quad lies among interleaved pixels.
constexpr std::int64_t block_offset(int vector, int block) {
  return (4 * block + vector) * kStageChannels;
}

// Writes whole vectors of pixels, and repeats the last channel if there are too few.
template <typename T>
HWY_NOINLINE void interleave(const T* planes, std::int64_t channels, std::int64_t pixels,
                             float* to) {
  for_each_vector(kFloats, pixels, [&](std::int64_t pixel, auto count) OPWRIGHT_INLINE {
    for (std::int64_t first = 0; first < kStageChannels; first += 4) {
      Quad quad;
      for (int i = 0; i < 4; ++i) {
        const T* plane = planes + std::min(first + i, channels - 1) * pixels;
        prefetch(plane, pixel + 4 * kLineElements<T>);
        quad[i] = load(kFloats, plane + pixel, count);
      }
      quad = transpose(quad);
      float* corner = to + pixel * kStageChannels + first;
      for (int i = 0; i < 4; ++i) {
        store_pieces<4>(quad[i], [&](int block) { return corner + block_offset(i, block); });
      }
    }
  });
}

// Writes whole fours of channels.
template <typename T>
HWY_NOINLINE void deinterleave(const float* from, std::int64_t channels, std::int64_t pixels,
                               T* planes) {
  const auto split = [&](std::int64_t first, std::int64_t pixel, auto count) OPWRIGHT_INLINE {
    const float* corner = from + pixel * kStageChannels + first;
    Quad quad;
    for (int i = 0; i < 4; ++i) {
      quad[i] = load_pieces<4>(kFloats, [&](int block) { return corner + block_offset(i, block); });
    }
    quad = transpose(quad);
    for (int i = 0; i < 4; ++i) {
      store(quad[i], planes + (first + i) * pixels + pixel, count);
    }
  };
  for (std::int64_t first = 0; first < channels; first += 4) {
    if (pixels < kLanes) {
      split(first, 0, pixels);
      continue;
    }
    // The last vector overlaps the one before it, which is faster than a partial one.
    for (std::int64_t pixel = 0; pixel < pixels; pixel += kLanes) {
      split(first, std::min(pixel, pixels - kLanes), Whole{});
    }
  }
}

HWY_INLINE void sample_row(const float* pixels, std::int64_t width, Tap y, const Tap* columns,
                           std::int64_t count, float* to) {
  if (!y.is_inside()) {
    std::fill_n(to, count * kStageChannels, 0.0F);
    return;
  }
  HWY_UNROLL(2)
  for (std::int64_t column = 0; column < count; ++column, to += kStageChannels) {
    const Tap x = columns[column];
    if (HWY_UNLIKELY(!x.is_inside())) {
      std::fill_n(to, kStageChannels, 0.0F);
      continue;
    }
    const Corners corners = corners_of(pixels, width, kStageChannels, y, x);
    for (std::int64_t channel = 0; channel < kStageChannels; channel += kLanes) {
      store(corners.sample(kFloats, channel), to + channel);
    }
  }
}

template <typename T>
HWY_NOINLINE void crop_from_stage(const Problem& problem, const Stage& stage, T* crops,
                                  Stores stores) {
  constexpr std::int64_t kBatch = 256;
  alignas(kCacheLine) std::array<float, kBatch * kStageChannels> samples{};
  alignas(kCacheLine) std::array<T, kBatch * kStageChannels> split;
  const std::int64_t height = problem.crop_height;
  const std::int64_t width = problem.crop_width;
  const std::int64_t plane_size = problem.crop_pixels();
  const std::int64_t channels = stage.channels.count;
  for (std::int64_t box = stage.boxes.first; box < stage.boxes.end(); ++box) {
    const Tap* rows = stage.taps + box * (height + width);
    T* planes = crops + (box * problem.channels + stage.channels.first) * plane_size;
    std::int64_t row = 0;
    std::int64_t column = 0;
    for (std::int64_t done = 0; done < plane_size; done += kBatch) {
      // Small crops make one run of the output, and larger ones a run for each channel.
      const std::int64_t batch = std::min(kBatch, plane_size - done);
      const std::int64_t runs = batch == plane_size ? 1 : channels;
      const std::int64_t length = batch * channels / runs;
      for (std::int64_t run = 0; run < runs; ++run) {
        prefetch_for_stores(stores, planes + run * plane_size + done, length);
      }
      for (std::int64_t filled = 0; filled < batch;) {
        const std::int64_t count = std::min(width - column, batch - filled);
        sample_row(stage.pixels, problem.width, rows[row], rows + height + column, count,
                   &samples[filled * kStageChannels]);
        filled += count;
        column += count;
        if (column == width) {
          column = 0;
          ++row;
        }
      }
      deinterleave(samples.data(), channels, batch, split.data());
      for (std::int64_t run = 0; run < runs; ++run) {
        convert(&split[run * length], length, planes + run * plane_size + done, stores);
      }
    }
  }
}

}  // namespace crop_and_resize_op::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
