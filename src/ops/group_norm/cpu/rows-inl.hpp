// Walks a tile of either layout in vectors. Part of tiles.cpp, and included once for each target.
#if defined(OPWRIGHT_GROUP_NORM_ROWS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OPWRIGHT_GROUP_NORM_ROWS_INL
#undef OPWRIGHT_GROUP_NORM_ROWS_INL
#else
#define OPWRIGHT_GROUP_NORM_ROWS_INL
#endif

#include <algorithm>
#include <array>
#include <numeric>

#include "kernels/cpu/simd-inl.hpp"
#include "ops/group_norm/cpu/tiles.hpp"

HWY_BEFORE_NAMESPACE();
namespace opwright::group_norm_op::HWY_NAMESPACE {

using namespace cpu::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<float> kFloats;
inline constexpr std::int64_t kLanes = kLanesOf<decltype(kFloats)>;
using Floats = hn::Vec<decltype(kFloats)>;

/// How far ahead to prefetch.
inline constexpr std::int64_t kElementsAhead = 1024;

/// A value for each channel of a tile, with room for a vector to run over the end.
template <typename T>
struct alignas(kCacheLine) Table : std::array<T, kMaxTileChannels + kLanes> {};

/// A tile as rows of adjacent elements. With channels first a row is a channel. With channels last
/// it is a pixel, or several if one would not fill its vectors.
struct Rows {
  Rows(const Problem& problem, const Tile& tile) : channels(tile.channels) {
    if (!problem.channels_last) {
      start =
          (tile.sample * problem.channels + tile.first_channel) * problem.pixels + tile.first_pixel;
      count = tile.channels;
      width = tile.pixels;
      stride = problem.pixels;
      return;
    }
    std::int64_t pixels = kLanes / std::gcd(kLanes, channels);
    while (pixels * channels < 4 * kLanes) pixels *= 2;
    if (channels != problem.pitch || pixels * channels > kMaxTileChannels || pixels > tile.pixels) {
      pixels = 1;
    }
    start = (tile.sample * problem.pixels + tile.first_pixel) * problem.pitch + tile.first_channel;
    count = tile.pixels / pixels;
    width = pixels * channels;
    stride = pixels * problem.pitch;
    rest = tile.pixels % pixels * channels;
    table_width = width;
  }

  // Extends a table of channels to all the pixels of a row.
  void repeat(Table<float>& table) const {
    for (std::int64_t done = channels; done < table_width; done *= 2) {
      convert(table.data(), std::min(done, table_width - done), table.data() + done);
    }
  }

  std::int64_t channels;
  std::int64_t start;
  std::int64_t count;
  std::int64_t width;
  std::int64_t stride;
  std::int64_t rest = 0;         // The width of one more, shorter row.
  std::int64_t table_width = 0;  // Zero unless channels run along the rows.
};

/// Walking down columns defeats the hardware's prefetcher. This goes along the rows instead, over
/// as many elements in each step.
class RowWalk {
 public:
  RowWalk(const Rows& rows, std::int64_t step)
      : width_(rows.width),
        gap_(rows.stride - rows.width),
        rest_(step % rows.width),
        jump_(step / rows.width * rows.stride + rest_) {}

  void restart(std::int64_t at) {
    at_ = at;
    column_ = 0;
  }

  std::int64_t next() {
    const std::int64_t at = at_;
    at_ += jump_;
    column_ += rest_;
    if (column_ >= width_) {
      column_ -= width_;
      at_ += gap_;
    }
    return at;
  }

 private:
  std::int64_t width_;
  std::int64_t gap_;
  std::int64_t rest_;
  std::int64_t jump_;
  std::int64_t at_ = 0;
  std::int64_t column_ = 0;
};

/// Vectors whose lanes belong to the same channels. Working on several at once saves loads from the
/// tables, and hides the latency of SiLU.
template <std::size_t kVectors, typename Count, bool kIsOneChannel>
struct Step {
  using Values = std::array<Floats, kVectors>;

  template <typename T>
  HWY_INLINE Values read(const T* tensor) const {
    Values values;
    for (std::size_t i = 0; i < kVectors; ++i) {
      values[i] = load(kFloats, tensor + at + i * gap, count);
    }
    return values;
  }

  template <typename T>
  HWY_INLINE void write(const Values& values, T* tensor) const {
    for (std::size_t i = 0; i < kVectors; ++i) store(values[i], tensor + at + i * gap, count);
  }

  HWY_INLINE Floats lookup(const Table<float>& table) const {
    return kIsOneChannel ? hn::Set(kFloats, table[entry]) : load(kFloats, &table[entry]);
  }

  // Prefetches for a later step, where the hardware would not.
  template <typename T>
  HWY_INLINE void look_ahead(const T* tensor) const {
    if constexpr (kVectors > 1 && !kIsOneChannel) prefetch(tensor, ahead, kVectors * kLanes);
  }

  std::int64_t at;
  std::int64_t gap;    // Between the vectors.
  std::int64_t entry;  // In the tables.
  Count count;
  std::int64_t ahead;
};

/// Calls `body(step)` with steps that cover the tile.
template <typename Body>
HWY_INLINE void for_each_step(const Rows rows, Body body) {
  constexpr std::int64_t kVectors = 4;
  std::int64_t row = 0;
  std::int64_t at = rows.start;
  if (rows.table_width > 0) {
    RowWalk walk(rows, kVectors * kLanes);
    const std::int64_t distance = std::max(kVectors, kElementsAhead / rows.width) * rows.stride;
    for (; row + kVectors <= rows.count; row += kVectors, at += kVectors * rows.stride) {
      walk.restart(at + distance);
      for_each_vector(
          kFloats, rows.width, [&]<typename Count>(std::int64_t i, Count count) OPWRIGHT_INLINE {
            body(Step<kVectors, Count, false>{at + i, rows.stride, i, count, walk.next()});
          });
    }
    for (; row <= rows.count; ++row, at += rows.stride) {
      const std::int64_t width = row < rows.count ? rows.width : rows.rest;
      for_each_vector(kFloats, width,
                      [&]<typename Count>(std::int64_t i, Count count) OPWRIGHT_INLINE {
                        body(Step<1, Count, false>{at + i, 0, i, count});
                      });
    }
    return;
  }
  for (; row < rows.count; ++row, at += rows.stride) {
    std::int64_t done = 0;
    for (; done + kVectors * kLanes <= rows.width; done += kVectors * kLanes) {
      body(Step<kVectors, Whole, true>{at + done, kLanes, row});
    }
    for_each_vector(kFloats, rows.width - done,
                    [&]<typename Count>(std::int64_t i, Count count) OPWRIGHT_INLINE {
                      body(Step<1, Count, true>{at + done + i, 0, row, count});
                    });
  }
}

}  // namespace opwright::group_norm_op::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
