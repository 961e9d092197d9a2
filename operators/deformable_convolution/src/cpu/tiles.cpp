#include "cpu/tiles.hpp"

#include <opwright/sdk/cpu/simd_targets.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/tiles.cpp"
#include <hwy/foreach_target.h>

#include <array>
#include <cstdlib>

#include <opwright/sdk/cpu/bilinear-inl.hpp>
#include <opwright/sdk/cpu/transpose-inl.hpp>

#include "cpu/product-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace deformable_convolution_op::HWY_NAMESPACE {
namespace {

template <typename T>
HWY_INLINE float element(const void* tensor, std::int64_t index) {
  return hn::GetLane(load(hn::CappedTag<float, 1>(), static_cast<const T*>(tensor) + index));
}

template <typename T>
HWY_NOINLINE void pack(const Problem& problem, const void* weight, const Panel& panel,
                       cpu::Range channels, float* to) {
  const Strides& strides = problem.weight;
  const std::int64_t first_output = panel.group * problem.group_outputs() + panel.outputs.first;
  const bool has_dense_taps = strides.column == 1 && strides.row == problem.columns.taps;
  for (std::int64_t channel = channels.first; channel < channels.end(); ++channel) {
    if (has_dense_taps) {
      transpose(
          static_cast<const T*>(weight) + first_output * strides.whole + channel * strides.channel,
          strides.whole, panel.outputs.count, problem.taps(), to + channel * panel.width(),
          problem.group_channels() * panel.width());
    }
    for (int tap = 0; tap < problem.taps(); ++tap) {
      float* row = to + (std::int64_t{tap} * problem.group_channels() + channel) * panel.width();
      const std::int64_t first =
          strides.of(first_output, tap / problem.columns.taps, tap % problem.columns.taps) +
          channel * strides.channel;
      for (std::int64_t i = 0; !has_dense_taps && i < panel.outputs.count; ++i)
        row[i] = element<T>(weight, first + i * strides.whole);
      std::fill(row + panel.outputs.count, row + panel.width(), 0.0F);
    }
  }
}

// Widens one channel of the offsets or the mask, at some pixels of one image.
template <typename T>
void read_plane(const Problem& problem, const T* plane, const Strides& strides, cpu::Range pixels,
                float* to) {
  const std::int64_t columns = problem.columns.outputs;
  if (strides.column == 1 && strides.row == columns) {
    // The hardware does not follow so many planes at once, so this asks for the next tile's part.
    prefetch(plane, pixels.end(), pixels.count);
    return convert(plane + pixels.first, pixels.count, to);
  }
  auto [row, column] = std::div(pixels.first, columns);
  for (std::int64_t i = 0; i < pixels.count; ++i) {
    to[i] = element<T>(plane, strides.of(0, row, column));
    if (++column < columns) continue;
    column = 0;
    ++row;
  }
}

template <typename T>
HWY_NOINLINE void find_footprints(const Problem& problem, const Pointers& pointers,
                                  const Tile& tile, const Tap& tap, Footprint* footprints) {
  const std::int64_t channel = tap.channel(problem);
  const auto read = [&](const void* tensor, const Strides& strides, std::int64_t plane, float* to) {
    read_plane(problem,
               static_cast<const T*>(tensor) + tile.image * strides.whole + plane * strides.channel,
               strides, tile.pixels, to);
  };
  std::array<float, kMostTileSites> down;
  std::array<float, kMostTileSites> across;
  std::array<float, kMostTileSites> mask;
  read(pointers.offset, problem.offset, 2 * channel, down.data());
  read(pointers.offset, problem.offset, 2 * channel + 1, across.data());
  if (pointers.mask != nullptr) {
    read(pointers.mask, problem.mask, channel, mask.data());
  } else {
    mask.fill(1);
  }
  const Axis rows = problem.rows;
  const Axis columns = problem.columns;
  auto [row, column] = std::div(static_cast<int>(tile.pixels.first), columns.outputs);
  for (std::int64_t i = 0; i < tile.pixels.count; ++i) {
    footprints[i] =
        footprint_at({rows.extent, columns.extent}, rows.position(row, tap.row) + down[i],
                     columns.position(column, tap.column) + across[i], mask[i]);
    if (++column < columns.outputs) continue;
    column = 0;
    ++row;
  }
}

// Fills the tile's samples with the channels of one tap of one deformable group.
template <typename T>
HWY_NOINLINE void gather(const Problem& problem, const Pointers& pointers, const Tile& tile,
                         const Tap& tap) {
  std::array<Footprint, kMostTileSites> footprints;
  find_footprints<T>(problem, pointers, tile, tap, footprints.data());
  const std::int64_t channels = problem.offset_channels();
  const T* image = static_cast<const T*>(pointers.x) + tile.image * problem.x.whole +
                   tap.offset_group * channels;
  const std::int64_t pixel_stride = problem.x.column;
  const std::int64_t pitch = sample_pitch(problem);
  const auto blend_all = [&](auto d) OPWRIGHT_INLINE {
    float* to = tile.samples + tap.offset_group * channels;
    for (const Footprint footprint : std::span(footprints).first(tile.pixels.count)) {
      // A whole vector may run into the next deformable group, which is gathered later.
      for_each_vector(d, channels, [&](std::int64_t first, auto count) OPWRIGHT_INLINE {
        hn::StoreU(blend(d, footprint, image + first, pixel_stride, count), d, to + first);
      });
      to += pitch;
    }
  };
  // Wider vectors would straddle cache lines for nothing.
  if (channels <= 8) return blend_all(hn::CappedTag<float, 8>());
  blend_all(kFloats);
}

template <typename T>
void start_sums(const Problem& problem, const T* bias, const Tile& tile, std::int64_t rows) {
  const std::int64_t pitch = sum_pitch(problem);
  std::fill_n(tile.sums, pitch, 0.0F);
  for (std::int64_t group = 0; bias != nullptr && group < problem.groups; ++group) {
    convert(bias + group * problem.group_outputs(), problem.group_outputs(),
            tile.sums + group * padded_group_outputs(problem));
  }
  for (std::int64_t row = 1; row < rows; ++row)
    std::copy_n(tile.sums, pitch, tile.sums + row * pitch);
}

template <typename T>
void store_sums(const Problem& problem, const Tile& tile, T* output) {
  const Strides& strides = problem.output;
  const std::int64_t pitch = sum_pitch(problem);
  const std::int64_t outputs = problem.group_outputs();
  for (std::int64_t group = 0; group < problem.groups; ++group) {
    const float* from = tile.sums + group * padded_group_outputs(problem);
    T* to =
        output + strides.of(tile.image, 0, tile.pixels.first) + group * outputs * strides.channel;
    if (strides.channel != 1) {
      transpose(from, pitch, tile.pixels.count, outputs, to, strides.channel);
      continue;
    }
    for (std::int64_t i = 0; i < tile.pixels.count; ++i)
      convert(from + i * pitch, outputs, to + i * strides.column);
  }
}

void multiply_tap(const Problem& problem, const float* packed, const Tile& tile, std::int64_t tap) {
  const std::int64_t depth = problem.group_channels();
  const std::int64_t panels = group_panels(problem);
  for (std::int64_t group = 0; group < problem.groups; ++group) {
    for (std::int64_t index = 0; index < panels; ++index) {
      const Panel panel = panel_of(problem, group, index);
      multiply_add({tile.samples + group * depth, sample_pitch(problem)},
                   {packed + panel.offset(problem) + tap * depth * panel.width(), panel.width()},
                   tile.pixels.count, depth, panel.outputs.count,
                   {tile.sums + panel.column(problem), sum_pitch(problem)});
    }
  }
}

void run_tile(const Problem& problem, const Pointers& pointers, const Tile& tile) {
  const std::int64_t rows = round_up(tile.pixels.count, kSiteRun);
  // The rows that only complete a run could hold subnormal numbers, which are slow on some CPUs.
  std::fill(tile.samples + tile.pixels.count * sample_pitch(problem),
            tile.samples + rows * sample_pitch(problem), 0.0F);
  dispatch_float(problem.dtype, [&]<typename T>(std::type_identity<T>) {
    start_sums(problem, static_cast<const T*>(pointers.bias), tile, rows);
    for (int tap = 0; tap < problem.taps(); ++tap) {
      for (int group = 0; group < problem.offset_groups; ++group)
        gather<T>(problem, pointers, tile,
                  {group, tap / problem.columns.taps, tap % problem.columns.taps});
      multiply_tap(problem, static_cast<const float*>(pointers.weight), tile, tap);
    }
    store_sums(problem, tile, static_cast<T*>(pointers.output));
  });
}

void run_pack(const Problem& problem, const void* weight, const Panel& panel, cpu::Range channels,
              float* packed) {
  dispatch_float(problem.dtype, [&]<typename T>(std::type_identity<T>) {
    pack<T>(problem, weight, panel, channels, packed + panel.offset(problem));
  });
}

void run_stage(const Problem& problem, const void* x, std::int64_t image, cpu::Range pixels,
               void* staged) {
  const std::int64_t start = image * problem.channels * problem.image_pixels();
  dispatch_float(problem.dtype, [&]<typename T>(std::type_identity<T>) {
    to_channels_last(static_cast<const T*>(x) + start, problem.channels, problem.image_pixels(),
                     pixels, static_cast<T*>(staged) + start);
  });
}

}  // namespace
}  // namespace deformable_convolution_op::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace deformable_convolution_op {

void pack_weights(const Problem& problem, const void* weight, const Panel& panel,
                  cpu::Range channels, float* packed) {
  OPWRIGHT_DISPATCH(run_pack)(problem, weight, panel, channels, packed);
}

void stage_pixels(const Problem& problem, const void* x, std::int64_t image, cpu::Range pixels,
                  void* staged) {
  OPWRIGHT_DISPATCH(run_stage)(problem, x, image, pixels, staged);
}

void convolve_tile(const Problem& problem, const Pointers& pointers, const Tile& tile) {
  OPWRIGHT_DISPATCH(run_tile)(problem, pointers, tile);
}

}  // namespace deformable_convolution_op
#endif
