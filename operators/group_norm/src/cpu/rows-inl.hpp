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

#include <opwright/sdk/cpu/simd-inl.hpp>

#include "cpu/tiles.hpp"

HWY_BEFORE_NAMESPACE();
namespace group_norm_op::HWY_NAMESPACE {

using namespace cpu::HWY_NAMESPACE;
using cpu::Stores;

inline constexpr hn::ScalableTag<float> kFloats;
inline constexpr std::int64_t kLanes = kLanesOf<decltype(kFloats)>;
using Floats = hn::Vec<decltype(kFloats)>;

/// The elements that the passes take at once.
inline constexpr std::int64_t kStep = 4 * kLanes;
/// How far ahead to prefetch, in elements.
template <typename T>
inline constexpr std::int64_t kAhead = 4096 / sizeof(T);

/// A value for each channel of a tile, with room for a step to run over the end.
template <typename T>
struct alignas(kCacheLine) Table : std::array<T, kMaxTileChannels + kStep> {};

/// Rounds the length up to whole vectors.
HWY_INLINE void fill(float* to, std::int64_t length, float value) {
  for (std::int64_t i = 0; i < length; i += kLanes) store(hn::Set(kFloats, value), to + i);
}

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
    while (pixels * channels < kStep) pixels *= 2;
    if (channels != problem.pitch || pixels * channels > kMaxTileChannels || pixels > tile.pixels) {
      pixels = 1;
    }
    start = (tile.sample * problem.pixels + tile.first_pixel) * problem.pitch + tile.first_channel;
    count = tile.pixels / pixels;
    width = pixels * channels;
    stride = pixels * problem.pitch;
    rest = tile.pixels % pixels * channels;
    table_width = width + kStep;
  }

  // The distance to what is walked about this many elements later.
  std::int64_t ahead(std::int64_t elements) const {
    return table_width == 0 || width == stride ? elements : ceil_div(elements, width) * stride;
  }

  // Extends a table of channels to all the pixels of a row, and a step into the next.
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

/// Adjacent vectors. Working on several at once hides the latency of SiLU.
template <std::size_t kVectors, typename Count, bool kIsOneChannel>
struct Step {
  using Values = std::array<Floats, kVectors>;

  template <typename T>
  HWY_INLINE Values read(const T* tensor) const {
    if constexpr (kVectors > 1) prefetch(tensor, at + ahead, kVectors * kLanes);
    Values values;
    for (std::size_t i = 0; i < kVectors; ++i) {
      values[i] = load(kFloats, tensor + at + i * kLanes, count);
    }
    return values;
  }

  template <typename T>
  HWY_INLINE void write(const Values& values, T* tensor) const {
    if constexpr (kVectors > 1 && !std::is_same_v<Count, Streamed>) {
      prefetch(tensor, at + ahead, kVectors * kLanes);
    }
    for (std::size_t i = 0; i < kVectors; ++i) store(values[i], tensor + at + i * kLanes, count);
  }

  HWY_INLINE Floats lookup(const Table<float>& table, std::size_t vector) const {
    return kIsOneChannel ? hn::Set(kFloats, table[entry])
                         : load(kFloats, &table[entry + vector * kLanes]);
  }

  std::int64_t at;
  std::int64_t entry;  // In the tables.
  Count count;
  std::int64_t ahead;  // How far to prefetch.
};

template <bool kIsOneChannel, typename T, typename Body>
HWY_INLINE void walk_runs(const Rows rows, Stores stores, const T* output, Body body) {
  // The tables repeat, so rows of pixels that follow each other are one run.
  const bool is_one_run = !kIsOneChannel && rows.width == rows.stride && rows.width >= kStep;
  const std::int64_t ahead = rows.ahead(kAhead<T>);
  const std::int64_t runs = is_one_run ? 1 : rows.count + (rows.rest > 0 ? 1 : 0);
  for (std::int64_t run = 0; run < runs; ++run) {
    const std::int64_t length = is_one_run         ? rows.count * rows.width + rows.rest
                                : run < rows.count ? rows.width
                                                   : rows.rest;
    const std::int64_t start = rows.start + run * rows.stride;
    std::int64_t at = start;
    std::int64_t entry = kIsOneChannel ? run : 0;
    const auto take = [&]<std::size_t kVectors>(auto count, std::int64_t elements) OPWRIGHT_INLINE {
      body(Step<kVectors, decltype(count), kIsOneChannel>{at, entry, count, ahead});
      at += elements;
      if constexpr (!kIsOneChannel)
        entry += elements - (entry + elements >= rows.width ? rows.width : 0);
    };
    const auto take_cached = [&](std::int64_t end) OPWRIGHT_INLINE {
      while (at + kStep <= end) take.template operator()<kStep / kLanes>(Whole{}, kStep);
      while (at + kLanes <= end) take.template operator()<1>(Whole{}, kLanes);
      if (at < end) take.template operator()<1>(end - at, end - at);
    };
    const cpu::Range streamed = streamed_part(stores, output + start, length, kStep);
    for (std::int64_t end = start + streamed.first;; end = start + length) {
      take_cached(end);
      if (end == start + length) break;
      while (at < start + streamed.end())
        take.template operator()<kStep / kLanes>(Streamed{}, kStep);
    }
  }
}

/// Calls `body(step)` with steps that cover the tile, and that suit the stores to `output`.
template <typename T, typename Body>
HWY_INLINE void for_each_step(const Rows& rows, Stores stores, const T* output, Body body) {
  if (rows.table_width > 0) {
    walk_runs<false>(rows, stores, output, body);
  } else {
    walk_runs<true>(rows, stores, output, body);
  }
}

}  // namespace group_norm_op::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
