// Gathers a tile's samples. Highway includes this once for each target.
#if defined(OPWRIGHT_DEFORMABLE_CONVOLUTION_SAMPLER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OPWRIGHT_DEFORMABLE_CONVOLUTION_SAMPLER_INL
#undef OPWRIGHT_DEFORMABLE_CONVOLUTION_SAMPLER_INL
#else
#define OPWRIGHT_DEFORMABLE_CONVOLUTION_SAMPLER_INL
#endif

#include <array>
#include <cstdlib>

#include <opwright/sdk/cpu/bilinear-inl.hpp>

#include "cpu/tile.hpp"

HWY_BEFORE_NAMESPACE();
namespace deformable_convolution_op::HWY_NAMESPACE {

using namespace opwright::cpu::HWY_NAMESPACE;

template <typename T>
HWY_INLINE float element(const T* tensor, std::int64_t index) {
  return hn::GetLane(load(hn::CappedTag<float, 1>(), tensor + index));
}

template <typename T>
class Sampler {
 public:
  Sampler(const Problem& problem, const Pointers& pointers, const Tile& tile)
      : problem_(problem), pointers_(pointers), tile_(tile) {
    auto [row, column] = std::div(static_cast<int>(tile.pixels.first), problem.columns.outputs);
    for (std::int64_t i = 0; i < tile.pixels.count; ++i) {
      rows_[i] = row;
      columns_[i] = column;
      if (++column < problem.columns.outputs) continue;
      column = 0;
      ++row;
    }
    mask_.fill(1);
    ahead_ = pixels_ahead();
  }

  /// Writes one tap of a chunk to a row for each site. A row is written in whole vectors.
  HWY_INLINE void gather(std::int64_t tap, cpu::Range chunk, float* rows, std::int64_t pitch) {
    const auto [row, column] = std::div(static_cast<int>(tap), problem_.columns.taps);
    find_footprints({static_cast<int>(chunk.first) / problem_.offset_channels(), row, column});
    blend(tap, chunk, rows, pitch);
  }

 private:
  template <typename Element>
  using ForEachSite = std::array<Element, kMostTileSites>;

  static constexpr hn::ScalableTag<float> kFloats{};
  static constexpr hn::ScalableTag<std::int32_t> kInts{};

  // Offsets scatter the reads, so the hardware cannot tell which pixels later tiles will need. Each
  // tap asks for this many of them, a few rows below where it reads.
  cpu::Range pixels_ahead() const {
    constexpr std::int64_t kRowsAhead = 6;
    const auto row =
        static_cast<std::int64_t>(problem_.rows.position(rows_[0], problem_.rows.taps - 1));
    const auto column = static_cast<std::int64_t>(problem_.columns.position(columns_[0], 0));
    const std::int64_t per_site =
        std::clamp(problem_.image_pixels() / problem_.output_pixels(), 1, 4);
    return {(row + kRowsAhead) * problem_.columns.extent + column,
            ceil_div(tile_.pixels.count * per_site, problem_.taps())};
  }

  // Widens the tile's part of one channel of the offsets or the mask.
  HWY_INLINE void read(const void* tensor, const Strides& strides, std::int64_t channel,
                       ForEachSite<float>& to) const {
    const T* plane =
        static_cast<const T*>(tensor) + tile_.image * strides.whole + channel * strides.channel;
    const cpu::Range pixels = tile_.pixels;
    if (strides.column == 1 && strides.row == problem_.columns.outputs) {
      // The hardware does not follow so many planes at once, so this asks for the next tile's part.
      prefetch(plane, pixels.end(), pixels.count);
      return convert(plane + pixels.first, pixels.count, to.data());
    }
    for (std::int64_t i = 0; i < pixels.count; ++i)
      to[i] = element(plane, strides.of(0, rows_[i], columns_[i]));
  }

  // `Axis::position`, moved by the offsets.
  static HWY_INLINE Coordinates positions(const Axis& axis, const std::int32_t* outputs, int tap,
                                          const float* offsets) {
    const auto regular = hn::MulAdd(hn::LoadU(kInts, outputs), hn::Set(kInts, axis.stride),
                                    hn::Set(kInts, tap * axis.dilation - axis.padding));
    return hn::Add(hn::ConvertTo(kFloats, regular), hn::LoadU(kFloats, offsets));
  }

  HWY_NOINLINE void find_footprints(const Tap& tap) {
    const std::int64_t channel = tap.channel(problem_);
    read(pointers_.offset, problem_.offset, 2 * channel, down_);
    read(pointers_.offset, problem_.offset, 2 * channel + 1, across_);
    if (pointers_.mask != nullptr) read(pointers_.mask, problem_.mask, channel, mask_);
    const Axis rows = problem_.rows;
    const Axis columns = problem_.columns;
    const PixelGrids image{hn::Set(kInts, rows.extent), hn::Set(kInts, columns.extent),
                           hn::Zero(kInts)};
    for (std::int64_t i = 0; i < tile_.pixels.count; i += kLanesOf<decltype(kFloats)>) {
      footprints_.set(i, image, positions(rows, &rows_[i], tap.row, &down_[i]),
                      positions(columns, &columns_[i], tap.column, &across_[i]),
                      hn::LoadU(kFloats, &mask_[i]));
    }
  }

  HWY_NOINLINE void blend(std::int64_t tap, cpu::Range chunk, float* to, std::int64_t pitch) const {
    const Strides& strides = problem_.x;
    const T* image = static_cast<const T*>(pointers_.x) + tile_.image * strides.whole +
                     chunk.first * strides.channel;
    const std::int64_t channels = chunk.count;
    // A planar image has been staged.
    const std::int64_t stride = strides.channel == 1 ? strides.column : channels;
    if (stride == channels)
      prefetch(image, (ahead_.first + tap * ahead_.count) * stride, ahead_.count * stride);
    const std::int64_t sites = tile_.pixels.count;
    with_lanes_for(channels, [&]<typename D>(D d) OPWRIGHT_INLINE {
      const auto blend_sites = [&](std::int64_t length) OPWRIGHT_INLINE {
        for (std::int64_t site = 0; site < sites; ++site, to += pitch) {
          const auto corners = footprints_.corners(d, site, image, stride);
          for_each_vector(d, length, [&](std::int64_t first, auto count) OPWRIGHT_INLINE {
            hn::StoreU(corners.blend(first, count), d, to + first);
          });
        }
      };
      // The compiler drops the inner loop where it knows that there is one vector.
      if (channels == kLanesOf<D>) return blend_sites(kLanesOf<D>);
      blend_sites(channels);
    });
  }

  Footprints<kMostTileSites> footprints_;
  ForEachSite<std::int32_t> rows_{};
  ForEachSite<std::int32_t> columns_{};
  ForEachSite<float> down_{};
  ForEachSite<float> across_{};
  ForEachSite<float> mask_;
  cpu::Range ahead_;
  const Problem& problem_;
  const Pointers& pointers_;
  const Tile& tile_;
};

}  // namespace deformable_convolution_op::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
