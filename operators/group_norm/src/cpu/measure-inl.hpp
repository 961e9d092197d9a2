// The first pass: the moments of a tile. Part of tiles.cpp, and included once for each target.
#if defined(OPWRIGHT_GROUP_NORM_MEASURE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OPWRIGHT_GROUP_NORM_MEASURE_INL
#undef OPWRIGHT_GROUP_NORM_MEASURE_INL
#else
#define OPWRIGHT_GROUP_NORM_MEASURE_INL
#endif

#include <algorithm>
#include <array>

#include "cpu/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace group_norm_op::HWY_NAMESPACE {

inline constexpr hn::ScalableTag<double> kDoubles;
using Doubles = hn::Vec<decltype(kDoubles)>;

/// The vectors that a strip takes from each stream. However far out its pivot lies, cancellation
/// magnifies the rounding at most as many times as it has vectors, and 16-bit types allow more.
template <typename T>
inline constexpr std::int64_t kStripDepth = (kIsNarrowFloat<T> ? 64 : 16) / kStreams;

/// For each lane, the float32 sums of a few values' distances from the first, and of their squares.
struct Strip {
  template <typename T, typename Count>
  HWY_INLINE static Strip about(const T* first, Count count) {
    return {load(kFloats, first, count), hn::Zero(kFloats), hn::Zero(kFloats)};
  }

  /// Adds a vector from each of the streams, which are `gap` apart.
  template <typename T, typename Count>
  HWY_INLINE void add(const T* from, std::int64_t gap, Count count) {
    static_assert(kStreams == 4);
    const auto distance = [&](int stream) OPWRIGHT_INLINE {
      return hn::Sub(load(kFloats, from + stream * gap, count), pivot);
    };
    const Floats a = distance(0);
    const Floats b = distance(1);
    const Floats c = distance(2);
    const Floats d = distance(3);
    distances = hn::Add(distances, hn::Add(hn::Add(a, b), hn::Add(c, d)));
    squares = hn::Add(squares, hn::MulAdd(a, a, hn::MulAdd(b, b, hn::MulAdd(c, c, hn::Mul(d, d)))));
  }

  Floats pivot;
  Floats distances;
  Floats squares;
};

HWY_INLINE std::array<Doubles, 2> promote(Floats value) {
  return {hn::PromoteLowerTo(kDoubles, value), hn::PromoteUpperTo(kDoubles, value)};
}

/// The same in float64, for any number of values and about any origin.
struct Sums {
  template <typename Count>
  HWY_INLINE void add(Strip strip, std::int64_t vectors, Floats origin, Count count) {
    if constexpr (!kIsWhole<Count>) {
      strip.pivot = hn::IfThenElse(hn::FirstN(kFloats, count), strip.pivot, origin);
    }
    const Doubles weight = hn::Set(kDoubles, static_cast<double>(vectors));
    for (const int half : {0, 1}) {
      const Doubles shift = hn::Sub(promote(strip.pivot)[half], promote(origin)[half]);
      const Doubles near = promote(strip.distances)[half];
      const Doubles far = hn::MulAdd(shift, weight, near);
      distances[half] = hn::Add(distances[half], far);
      squares[half] = hn::Add(squares[half],
                              hn::MulAdd(shift, hn::Add(near, far), promote(strip.squares)[half]));
    }
  }

  std::array<Doubles, 2> distances;
  std::array<Doubles, 2> squares;
};

HWY_INLINE Moments moments_of(std::int64_t elements, float origin, Doubles distances,
                              Doubles squares) {
  const auto count = static_cast<double>(elements);
  const double total = hn::ReduceSum(kDoubles, distances);
  const double shift = total / count;
  return {count, origin + shift, hn::ReduceSum(kDoubles, squares) - shift * total};
}

template <typename T>
HWY_INLINE float first_of(const T* from) {
  return hn::GetLane(load(hn::CappedTag<float, 1>(), from));
}

/// Once for each line of each stream.
template <typename T>
HWY_INLINE void prefetch_streams(const T* from, std::int64_t at, std::int64_t gap,
                                 std::int64_t ahead) {
  if (at % kLineElements<T> != 0) return;
  for (int stream = 0; stream < kStreams; ++stream) prefetch(from, at + stream * gap + ahead);
}

/// With channels first, or one pixel, each group is one run of adjacent elements.
template <typename T>
HWY_NOINLINE void measure_runs(const T* from, const Tile& tile, Moments* moments) {
  const std::int64_t length = tile.channels / tile.groups * tile.pixels;
  const std::int64_t gap = length / (kStreams * kLanes) * kLanes;
  for (std::int64_t group = 0; group < tile.groups; ++group, from += length) {
    const Floats origin = hn::Set(kFloats, first_of(from));
    Sums sums{};
    for (std::int64_t first = 0; first < gap; first += kStripDepth<T> * kLanes) {
      const std::int64_t end = std::min(first + kStripDepth<T> * kLanes, gap);
      Strip strip = Strip::about(from + first, Whole{});
      for (std::int64_t at = first; at < end; at += kLanes) {
        prefetch_streams(from, at, gap, kAhead<T> / kStreams);
        strip.add(from + at, gap, Whole{});
      }
      sums.add(strip, (end - first) / kLanes * kStreams, origin, Whole{});
    }
    for (std::int64_t at = kStreams * gap; at < length; at += kLanes) {
      sums.add(Strip::about(from + at, length - at), 1, origin, length - at);
    }
    moments[group].merge(moments_of(length, hn::GetLane(origin),
                                    hn::Add(sums.distances[0], sums.distances[1]),
                                    hn::Add(sums.squares[0], sums.squares[1])));
  }
}

/// The Sums of each column of a tile whose channels are last. Those of a group share an origin.
class ColumnSums {
 public:
  template <typename T>
  ColumnSums(const T* from, const Tile& tile, const Rows& rows)
      : tile_(tile), width_(rows.width), group_channels_(tile.channels / tile.groups) {
    for (std::int64_t channel = 0; channel < tile.channels; channel += group_channels_) {
      fill(&origins_[channel], group_channels_, first_of(from + channel));
    }
    rows.repeat(origins_);
    std::fill_n(distances_.data(), width_ + kLanes, 0.0);
    std::fill_n(squares_.data(), width_ + kLanes, 0.0);
  }

  template <typename Count>
  HWY_INLINE void add(std::int64_t column, const Strip& strip, std::int64_t vectors, Count count) {
    const std::int64_t middle = column + kLanes / 2;
    Sums sums{{load(kDoubles, &distances_[column]), load(kDoubles, &distances_[middle])},
              {load(kDoubles, &squares_[column]), load(kDoubles, &squares_[middle])}};
    sums.add(strip, vectors, load(kFloats, &origins_[column]), count);
    store(sums.distances[0], &distances_[column]);
    store(sums.distances[1], &distances_[middle]);
    store(sums.squares[0], &squares_[column]);
    store(sums.squares[1], &squares_[middle]);
  }

  Moments moments(std::int64_t group) const {
    Doubles distance = hn::Zero(kDoubles);
    Doubles square = hn::Zero(kDoubles);
    for (std::int64_t first = group * group_channels_; first < width_; first += tile_.channels) {
      for_each_vector(kDoubles, group_channels_, [&](std::int64_t i, auto count) OPWRIGHT_INLINE {
        distance = hn::Add(distance, load(kDoubles, &distances_[first + i], count));
        square = hn::Add(square, load(kDoubles, &squares_[first + i], count));
      });
    }
    return moments_of(group_channels_ * tile_.pixels, origins_[group * group_channels_], distance,
                      square);
  }

 private:
  Table<float> origins_;
  Table<double> distances_;
  Table<double> squares_;
  const Tile& tile_;
  std::int64_t width_;
  std::int64_t group_channels_;
};

/// Goes along the rows, as memory likes, so each column's strip waits in a table for the next row.
template <typename T>
HWY_NOINLINE void measure_columns(const T* from, const Tile& tile, const Rows rows,
                                  Moments* moments) {
  ColumnSums sums(from, tile, rows);
  std::array<Strip, ceil_div(kMaxTileChannels, kLanes)> strips;
  const std::int64_t stream_rows = rows.count / kStreams;
  const std::int64_t gap = stream_rows * rows.stride;
  const std::int64_t ahead = rows.ahead(kAhead<T> / kStreams);
  for (std::int64_t row = 0; row < stream_rows; ++row, from += rows.stride) {
    const std::int64_t depth = row % kStripDepth<T> + 1;
    const bool is_last = depth == kStripDepth<T> || row + 1 == stream_rows;
    Strip* kept = strips.data();
    for_each_vector(kFloats, rows.width, [&](std::int64_t column, auto count) OPWRIGHT_INLINE {
      prefetch_streams(from, column, gap, ahead);
      Strip strip = depth == 1 ? Strip::about(from + column, count) : *kept;
      strip.add(from + column, gap, count);
      if (is_last) sums.add(column, strip, depth * kStreams, count);
      *kept++ = strip;
    });
  }
  from += (kStreams - 1) * gap;
  for (std::int64_t row = kStreams * stream_rows; row <= rows.count; ++row, from += rows.stride) {
    for_each_vector(kFloats, row < rows.count ? rows.width : rows.rest,
                    [&](std::int64_t column, auto count) OPWRIGHT_INLINE {
                      sums.add(column, Strip::about(from + column, count), 1, count);
                    });
  }
  for (std::int64_t group = 0; group < tile.groups; ++group)
    moments[group].merge(sums.moments(group));
}

}  // namespace group_norm_op::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
