// Direct crops with channels first, where vectors run along the samples. Part of crops.cpp, and
// included once for each target.
#if defined(OPWRIGHT_CROP_AND_RESIZE_PLANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OPWRIGHT_CROP_AND_RESIZE_PLANES_INL
#undef OPWRIGHT_CROP_AND_RESIZE_PLANES_INL
#else
#define OPWRIGHT_CROP_AND_RESIZE_PLANES_INL
#endif

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "cpu/blend-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace crop_and_resize_op::HWY_NAMESPACE {

// A sample's two pixels are neighbours or the same, so one load of a pair fetches both.
struct alignas(kCacheLine) PairTaps {
  /// For a sample in the row of pixels that starts at `row`.
  void set(std::int64_t sample, Tap tap, int width, int row = 0) {
    const int start = std::max(std::min(tap.low, width - 2), 0);
    starts[sample] = row + start;
    low_is_second[sample] = tap.low > start ? -1 : 0;
    high_is_second[sample] = tap.high > start ? -1 : 0;
    is_inside[sample] = tap.is_inside() ? -1 : 0;
    fractions[sample] = tap.fraction;
  }

  std::array<std::int32_t, kMaxPatchSide> starts;
  std::array<std::int32_t, kMaxPatchSide> low_is_second;
  std::array<std::int32_t, kMaxPatchSide> high_is_second;
  std::array<std::int32_t, kMaxPatchSide> is_inside;
  std::array<float, kMaxPatchSide> fractions;
};

template <typename T>
HWY_INLINE void mix_across(const PairTaps& taps, std::int64_t count, const T* row,
                           std::int64_t ahead, float* to) {
  const auto pairs_at = [&](std::int64_t first) OPWRIGHT_INLINE {
    return widen<T>(kFloats, load_pieces<2>(hn::Rebind<Bits<T>, decltype(kFloats)>(),
                                            [&](int i) { return row + taps.starts[first + i]; }));
  };
  for (std::int64_t i = 0; i < count; i += kLanes) {
    const auto mask = [&](const auto& flags) OPWRIGHT_INLINE {
      const hn::RebindToSigned<decltype(kFloats)> ints;
      return hn::BitCast(kFloats, load(ints, &flags[i]));
    };
    for (std::int64_t k = i; k < i + kLanes; k += 2) prefetch(row, ahead + taps.starts[k]);
    const Floats lower = pairs_at(i);
    const Floats upper = pairs_at(i + kLanes / 2);
    const Floats first = hn::ConcatEven(kFloats, upper, lower);
    const Floats second = hn::ConcatOdd(kFloats, upper, lower);
    const Floats mixed = mix(hn::IfNegativeThenElse(mask(taps.low_is_second), second, first),
                             hn::IfNegativeThenElse(mask(taps.high_is_second), second, first),
                             load(kFloats, &taps.fractions[i]));
    store(hn::And(mask(taps.is_inside), mixed), to + i);
  }
}

// Where samples are dense, a vector of them is picked from a window of two vectors of pixels.
struct alignas(kCacheLine) WindowTaps {
  WindowTaps(const Tap* taps, std::int64_t count, int width) {
    // SSE2 cannot permute by a variable.
    fits = HWY_TARGET != HWY_SSE2 && width >= 2 * kLanes;
    for (std::int64_t first = 0; fits && first < count; first += kLanes) {
      const std::int64_t end = std::min(first + kLanes, count);
      const int start =
          std::clamp<int>(std::min(taps[first].low, taps[end - 1].low), 0, width - 2 * kLanes);
      starts[first / kLanes] = start;
      for (std::int64_t i = first; i < first + kLanes; ++i) {
        const Tap tap = taps[std::min(i, end - 1)];
        lows[i] = tap.low - start;
        highs[i] = tap.high - start;
        fractions[i] = tap.fraction;
        fits &= lows[i] >= 0 && highs[i] < 2 * kLanes;
      }
    }
  }

  std::array<std::int32_t, kMaxPatchSide> lows;
  std::array<std::int32_t, kMaxPatchSide> highs;
  std::array<float, kMaxPatchSide> fractions;
  std::array<std::int32_t, kMaxPatchSide / kLanes> starts;
  /// False also if a sample is outside.
  bool fits;
};

template <typename T>
HWY_INLINE void mix_across(const WindowTaps& taps, std::int64_t count, const T* row,
                           std::int64_t ahead, float* to) {
  for (std::int64_t i = 0; i < count; i += kLanes) {
    const T* window = row + taps.starts[i / kLanes];
    prefetch(window, ahead, 2 * kLanes);
    const Floats lower = load(kFloats, window);
    const Floats upper = load(kFloats, window + kLanes);
    const auto pick = [&](const std::int32_t* lanes) OPWRIGHT_INLINE {
      return hn::TwoTablesLookupLanes(kFloats, lower, upper, hn::SetTableIndices(kFloats, lanes));
    };
    store(mix(pick(&taps.lows[i]), pick(&taps.highs[i]), load(kFloats, &taps.fractions[i])),
          to + i);
  }
}

// Which row of pixels to prefetch while one is mixed. Each is on a page of its own, so the hardware
// does not foresee it.
class Lookahead {
 public:
  Lookahead(const Problem& problem, const Tap* rows, std::int64_t count)
      : problem_(problem), rows_(rows), count_(count), span_(rows[count - 1].low - rows[0].low) {}

  /// The distance from `source`, which is one of the two that a row of samples mixes.
  std::int64_t from(std::int64_t row, std::int64_t source) const {
    constexpr std::int64_t kRows = 4;
    const bool mixes_every_row = 0 <= span_ && span_ <= 2 * count_;
    if (mixes_every_row && source + kRows <= rows_[count_ - 1].high) return kRows * problem_.width;
    const std::int64_t later = row + std::min(kRows, count_);
    const bool wraps = later >= count_;
    const Tap next = rows_[wraps ? later - count_ : later];
    return ((source == rows_[row].low ? next.low : next.high) - source) * problem_.width +
           (wraps ? problem_.image_pixels() : 0);
  }

 private:
  const Problem& problem_;
  const Tap* rows_;
  std::int64_t count_;
  std::int64_t span_;
};

template <typename T>
HWY_NOINLINE void crop_planes(const Problem& problem, const Patch& patch, const PatchTaps& taps,
                              const T* maps, T* crops, Stores stores) {
  const std::int64_t columns = patch.columns.count;
  const std::int64_t width = problem.width;
  const Lookahead lookahead(problem, taps.rows.data(), patch.rows.count);
  const WindowTaps windows(taps.columns.data(), columns, problem.width);
  PairTaps pairs;
  for (std::int64_t i = 0; !windows.fits && i < round_up(columns, kLanes); ++i) {
    pairs.set(i, taps.columns[std::min(i, columns - 1)], problem.width);
  }
  // The last two rows of the image that were mixed across, which the next samples often share.
  alignas(kCacheLine) std::array<std::array<float, kMaxPatchSide>, 2> mixed;

  for (std::int64_t done = 0; done < patch.channels.count; ++done) {
    const std::int64_t channel = patch.channels.first + done;
    const T* plane =
        maps + (patch.box / problem.boxes * problem.channels + channel) * problem.image_pixels();
    T* to = crops + (patch.box * problem.channels + channel) * problem.crop_pixels() +
            patch.rows.first * problem.crop_width + patch.columns.first;
    std::array<int, 2> mixed_rows = {-1, -1};
    for (std::int64_t row = 0; row < patch.rows.count; ++row, to += problem.crop_width) {
      const Tap y = taps.rows[row];
      if (!y.is_inside()) {
        std::fill_n(to, columns, T{});
        continue;
      }
      for (const int source : {y.low, y.high}) {
        if (std::exchange(mixed_rows[source % 2], source) == source) continue;
        const T* from = plane + source * width;
        const std::int64_t ahead = lookahead.from(row, source);
        if (windows.fits) {
          mix_across(windows, columns, from, ahead, mixed[source % 2].data());
          continue;
        }
        const std::array<T, 2> only_pixel = {*from, *from};
        mix_across(pairs, columns, width > 1 ? from : only_pixel.data(), ahead,
                   mixed[source % 2].data());
      }
      const Floats down = hn::Set(kFloats, y.fraction);
      for_each_vector(kFloats, columns, stores, to,
                      [&](std::int64_t i, auto count) OPWRIGHT_INLINE {
                        const Floats top = load(kFloats, &mixed[y.low % 2][i]);
                        store(mix(top, load(kFloats, &mixed[y.high % 2][i]), down), to + i, count);
                      });
    }
  }
}

// The rows of a small crop would leave vectors half empty, so they run along all of it.
template <typename T>
HWY_NOINLINE void crop_small_planes(const Problem& problem, const Patch& patch,
                                    const PatchTaps& taps, const T* maps, T* crops) {
  constexpr std::int64_t kPlanesAhead = 4;
  const std::int64_t samples = problem.crop_pixels();
  PairTaps top;
  PairTaps bottom;
  alignas(kCacheLine) std::array<std::array<float, kMaxPatchSide>, 3> tables;
  auto& [downs, tops, bottoms] = tables;
  for (int i = 0, row = 0, column = 0; i < round_up(samples, kLanes); ++i) {
    const Tap y = taps.rows[row];
    const Tap x = y.is_inside() ? taps.columns[column] : y;
    top.set(i, x, problem.width, std::max(y.low, 0) * problem.width);
    bottom.set(i, x, problem.width, std::max(y.high, 0) * problem.width);
    downs[i] = y.fraction;
    if (i + 1 < samples && ++column == problem.crop_width) {
      column = 0;
      ++row;
    }
  }
  const std::int64_t pixels = problem.image_pixels();
  const T* plane =
      maps + (patch.box / problem.boxes * problem.channels + patch.channels.first) * pixels;
  T* to = crops + (patch.box * problem.channels + patch.channels.first) * samples;
  for (std::int64_t left = patch.channels.count; left > 0; --left, plane += pixels, to += samples) {
    mix_across(top, samples, plane, kPlanesAhead * pixels, tops.data());
    mix_across(bottom, samples, plane, kPlanesAhead * pixels, bottoms.data());
    // A partial vector is slow, and may run over the crops that are still to be written.
    for (std::int64_t i = 0; i < samples; i += kLanes) {
      store(mix(load(kFloats, &tops[i]), load(kFloats, &bottoms[i]), load(kFloats, &downs[i])),
            to + i, left * samples - i);
    }
  }
}

inline bool is_small(const Problem& problem, const Patch& patch) {
  return patch.rows.count * patch.columns.count == problem.crop_pixels() &&
         problem.crop_pixels() <= kMaxPatchSide && problem.width > 1 &&
         problem.image_pixels() <= std::numeric_limits<int>::max();
}

}  // namespace crop_and_resize_op::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
