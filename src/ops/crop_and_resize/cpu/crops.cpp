#include "ops/crop_and_resize/cpu/crops.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/crop_and_resize/cpu/crops.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace opwright::crop_and_resize_op::HWY_NAMESPACE {
namespace {

using namespace cpu::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kFloats;
constexpr std::int64_t kLanes = kLanesOf<decltype(kFloats)>;
using Floats = hn::Vec<decltype(kFloats)>;

template <typename V>
HWY_INLINE V mix(V a, V b, V fraction) {
  return hn::MulAdd(hn::Sub(b, a), fraction, a);
}

// The two rows that a row of samples mixes, in an image whose pixels are `pitch` elements apart.
template <typename T>
struct RowPair {
  RowPair(const T* image, std::int64_t width, std::int64_t pitch, Tap y)
      : top(image + y.low * width * pitch),
        bottom(image + y.high * width * pitch),
        pitch(pitch),
        fraction(y.fraction) {}

  template <typename D, typename Count = Whole>
  HWY_INLINE hn::Vec<D> sample(D d, Tap x, std::int64_t channel, Count count = {}) const {
    const auto across = [&](const T* row) OPWRIGHT_INLINE {
      return mix(load(d, row + x.low * pitch + channel, count),
                 load(d, row + x.high * pitch + channel, count), hn::Set(d, x.fraction));
    };
    return mix(across(top), across(bottom), hn::Set(d, fraction));
  }

  const T* top;
  const T* bottom;
  std::int64_t pitch;
  float fraction;
};

// A vector of pieces of kPiece elements, which lie at `address(0)`, `address(1)` and so on. On many
// CPUs this is several times faster than the gather instruction.
template <std::int64_t kPiece, int kFirst = 0, typename D, typename Address>
HWY_INLINE hn::Vec<D> load_pieces(D d, Address address) {
  if constexpr (kLanesOf<D> == kPiece) {
    return load(d, address(kFirst));
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_pieces<kPiece, kFirst + kLanesOf<D> / kPiece / 2>(half, address),
                       load_pieces<kPiece, kFirst>(half, address));
  }
}

template <std::int64_t kPiece, int kFirst = 0, typename V, typename Address>
HWY_INLINE void store_pieces(V value, Address address) {
  using D = hn::DFromV<V>;
  if constexpr (kLanesOf<D> == kPiece) {
    store(value, address(kFirst));
  } else {
    const hn::Half<D> half;
    store_pieces<kPiece, kFirst>(hn::LowerHalf(half, value), address);
    store_pieces<kPiece, kFirst + kLanesOf<D> / kPiece / 2>(hn::UpperHalf(half, value), address);
  }
}

struct PatchTaps {
  std::array<Tap, kMaxPatchSide> rows;
  std::array<Tap, kMaxPatchSide> columns;
};

// ---- Direct, channels last: vectors run along the channels.

template <typename T>
HWY_NOINLINE void crop_pixels(const Problem& problem, const Patch& patch, const PatchTaps& taps,
                              const T* maps, T* crops) {
  const std::int64_t pitch = problem.pitch;
  const std::int64_t channels = problem.channels;
  const std::int64_t columns = patch.columns.count;
  const T* image = maps + patch.box / problem.boxes * problem.image_pixels() * pitch;
  const T* image_end = image + (problem.image_pixels() - 1) * pitch + channels;
  for (std::int64_t row = 0; row < patch.rows.count; ++row) {
    const Tap y = taps.rows[row];
    const RowPair<T> rows(image, problem.width, pitch, y.is_inside() ? y : Tap{});
    const Tap next_y = taps.rows[std::min(row + 1, patch.rows.count - 1)];
    const std::int64_t next_row = std::int64_t{next_y.high - y.high} * problem.width * pitch;
    const std::int64_t crop_row = patch.box * problem.crop_height + patch.rows.first + row;
    T* to = crops + (crop_row * problem.crop_width + patch.columns.first) * pitch;
    for (std::int64_t column = 0; column < columns; ++column, to += pitch) {
      const Tap x = taps.columns[column];
      if (!y.is_inside() || !x.is_inside()) {
        std::fill_n(to, channels, T{});
        continue;
      }
      prefetch(rows.top, next_row + x.low * pitch);
      prefetch(rows.bottom, next_row + x.low * pitch);
      for_each_vector(kFloats, channels, [&](std::int64_t channel, auto count) OPWRIGHT_INLINE {
        if constexpr (kIsWhole<decltype(count)>) {
          store(rows.sample(kFloats, x, channel), to + channel);
        } else {
          // A partial vector is slow. Loads may run on to the end of the image, and stores over
          // pixels that are still to be written, but not over padding.
          const bool fits = image_end - (rows.bottom + x.high * pitch + channel) >= kLanes;
          store(fits ? rows.sample(kFloats, x, channel) : rows.sample(kFloats, x, channel, count),
                to + channel, pitch == channels ? (columns - column) * pitch - channel : count);
        }
      });
    }
  }
}

// ---- Direct, channels first: vectors run along the rows of a crop.

// A sample's two pixels are neighbours or the same, so one load of a pair fetches both.
struct alignas(kCacheLine) PairTaps {
  PairTaps(const Tap* taps, std::int64_t count, int width) {
    for (std::int64_t i = 0; i < round_up(count, kLanes); ++i) {
      const Tap tap = taps[std::min(i, count - 1)];
      starts[i] = std::max(std::min(tap.low, width - 2), 0);
      low_is_second[i] = tap.low > starts[i] ? -1 : 0;
      high_is_second[i] = tap.high > starts[i] ? -1 : 0;
      is_inside[i] = tap.is_inside() ? -1 : 0;
      fractions[i] = tap.fraction;
    }
    const auto [first, last] = std::minmax_element(starts.begin(), starts.begin() + count);
    span = {*first, *last - *first + 2};
  }

  std::array<std::int32_t, kMaxPatchSide> starts;
  std::array<std::int32_t, kMaxPatchSide> low_is_second;
  std::array<std::int32_t, kMaxPatchSide> high_is_second;
  std::array<std::int32_t, kMaxPatchSide> is_inside;
  std::array<float, kMaxPatchSide> fractions;
  Range span;
};

template <typename T>
HWY_INLINE void mix_across(const PairTaps& taps, std::int64_t count, const T* row, float* to) {
  const auto pairs_at = [&](std::int64_t first) OPWRIGHT_INLINE {
    return widen<T>(kFloats, load_pieces<2>(hn::Rebind<Bits<T>, decltype(kFloats)>(),
                                            [&](int i) { return row + taps.starts[first + i]; }));
  };
  for (std::int64_t i = 0; i < count; i += kLanes) {
    const auto mask = [&](const auto& flags) OPWRIGHT_INLINE {
      const hn::RebindToSigned<decltype(kFloats)> ints;
      return hn::BitCast(kFloats, load(ints, &flags[i]));
    };
    const Floats lower = pairs_at(i);
    const Floats upper = pairs_at(i + kLanes / 2);
    const Floats first = hn::ConcatEven(kFloats, upper, lower);
    const Floats second = hn::ConcatOdd(kFloats, upper, lower);
    const Floats mixed = mix(hn::IfVecThenElse(mask(taps.low_is_second), second, first),
                             hn::IfVecThenElse(mask(taps.high_is_second), second, first),
                             load(kFloats, &taps.fractions[i]));
    store(hn::And(mask(taps.is_inside), mixed), to + i);
  }
}

template <typename T>
HWY_NOINLINE void crop_planes(const Problem& problem, const Patch& patch, const PatchTaps& taps,
                              const T* maps, T* crops) {
  const std::int64_t rows_ahead = std::min<std::int64_t>(4, patch.rows.count);
  const std::int64_t columns = patch.columns.count;
  const std::int64_t width = problem.width;
  const PairTaps pairs(taps.columns.data(), columns, problem.width);
  const bool is_worth_prefetching = pairs.span.count <= columns * kLineElements<T>;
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
      if (is_worth_prefetching) {
        const bool wraps = row + rows_ahead >= patch.rows.count;
        const Tap next = taps.rows[row + rows_ahead - (wraps ? patch.rows.count : 0)];
        const std::int64_t start = (wraps ? problem.image_pixels() : 0) + pairs.span.first;
        prefetch(plane, start + next.low * width, pairs.span.count);
        prefetch(plane, start + next.high * width, pairs.span.count);
      }
      const Tap y = taps.rows[row];
      if (!y.is_inside()) {
        std::fill_n(to, columns, T{});
        continue;
      }
      for (const int source : {y.low, y.high}) {
        if (std::exchange(mixed_rows[source % 2], source) == source) continue;
        const T* from = plane + source * width;
        const std::array<T, 2> only_pixel = {*from, *from};
        mix_across(pairs, columns, width > 1 ? from : only_pixel.data(), mixed[source % 2].data());
      }
      const Floats down = hn::Set(kFloats, y.fraction);
      for_each_vector(kFloats, columns, [&](std::int64_t i, auto count) OPWRIGHT_INLINE {
        const Floats top = load(kFloats, &mixed[y.low % 2][i]);
        store(mix(top, load(kFloats, &mixed[y.high % 2][i]), down), to + i, count);
      });
    }
  }
}

void run_direct(const Problem& problem, const Pointers& pointers, const Patch& patch) {
  PatchTaps taps;
  find_taps(problem, pointers.rois, patch, taps.rows.data(), taps.columns.data());
  dispatch_float(problem.dtype, [&]<typename T>(std::type_identity<T>) {
    const auto* maps = static_cast<const T*>(pointers.maps);
    auto* crops = static_cast<T*>(pointers.crops);
    if (problem.channels_last) {
      crop_pixels(problem, patch, taps, maps, crops);
    } else {
      crop_planes(problem, patch, taps, maps, crops);
    }
  });
}

// ---- Staged: planes are interleaved, sampled along the channels, and split into planes again.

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
        quad[i] = load(kFloats, planes + std::min(first + i, channels - 1) * pixels + pixel, count);
      }
      quad = transpose(quad);
      float* corner = to + pixel * kStageChannels + first;
      for (int i = 0; i < 4; ++i) {
        store_pieces<4>(quad[i], [&](int block) { return corner + block_offset(i, block); });
      }
    }
  });
}

template <typename T>
HWY_NOINLINE void deinterleave(const float* from, std::int64_t channels, std::int64_t pixels,
                               T* planes, std::int64_t plane_size) {
  const auto split = [&](std::int64_t first, std::int64_t pixel, auto count) OPWRIGHT_INLINE {
    const float* corner = from + pixel * kStageChannels + first;
    Quad quad;
    for (int i = 0; i < 4; ++i) {
      quad[i] = load_pieces<4>(kFloats, [&](int block) { return corner + block_offset(i, block); });
    }
    quad = transpose(quad);
    for (int i = 0; i < 4; ++i) {
      if (first + i < channels) store(quad[i], planes + (first + i) * plane_size + pixel, count);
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
  const hn::CappedTag<float, kStageChannels> d;
  if (!y.is_inside()) {
    std::fill_n(to, count * kStageChannels, 0.0F);
    return;
  }
  const RowPair<float> rows(pixels, width, kStageChannels, y);
  for (std::int64_t column = 0; column < count; ++column, to += kStageChannels) {
    const Tap x = columns[column];
    for (std::int64_t channel = 0; channel < kStageChannels; channel += kLanesOf<decltype(d)>) {
      store(x.is_inside() ? rows.sample(d, x, channel) : hn::Zero(d), to + channel);
    }
  }
}

template <typename T>
HWY_NOINLINE void crop_from_stage(const Problem& problem, const Stage& stage, T* crops) {
  constexpr std::int64_t kBatch = 256;
  alignas(kCacheLine) std::array<float, kBatch * kStageChannels> samples{};
  const std::int64_t height = problem.crop_height;
  const std::int64_t width = problem.crop_width;
  const std::int64_t plane_size = problem.crop_pixels();
  for (std::int64_t box = stage.boxes.first; box < stage.boxes.first + stage.boxes.count; ++box) {
    const Tap* rows = stage.taps + box * (height + width);
    T* planes = crops + (box * problem.channels + stage.channels.first) * plane_size;
    std::int64_t row = 0;
    std::int64_t column = 0;
    for (std::int64_t done = 0; done < plane_size; done += kBatch) {
      const std::int64_t batch = std::min(kBatch, plane_size - done);
      for (std::int64_t filled = 0, fetched = 0; filled < batch;) {
        const std::int64_t count = std::min(width - column, batch - filled);
        // Crops are written in short scattered runs, which the hardware does not foresee.
        for (; fetched < filled + count; fetched += kLineElements<T>) {
          for (std::int64_t channel = 0; channel < stage.channels.count; ++channel) {
            prefetch(planes, channel * plane_size + done + fetched);
          }
        }
        sample_row(stage.pixels, problem.width, rows[row], rows + height + column, count,
                   &samples[filled * kStageChannels]);
        filled += count;
        column += count;
        if (column == width) {
          column = 0;
          ++row;
        }
      }
      deinterleave(samples.data(), stage.channels.count, batch, planes + done, plane_size);
    }
  }
}

void run_staged(const Problem& problem, const Pointers& pointers, const Stage& stage) {
  const std::int64_t image = stage.boxes.first / problem.boxes;
  const std::int64_t first_plane = image * problem.channels + stage.channels.first;
  dispatch_float(problem.dtype, [&]<typename T>(std::type_identity<T>) {
    interleave(static_cast<const T*>(pointers.maps) + first_plane * problem.image_pixels(),
               stage.channels.count, problem.image_pixels(), stage.pixels);
    crop_from_stage(problem, stage, static_cast<T*>(pointers.crops));
  });
}

}  // namespace
}  // namespace opwright::crop_and_resize_op::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opwright::crop_and_resize_op {

void find_taps(const Problem& problem, const float* rois, const Patch& patch, Tap* row_taps,
               Tap* column_taps) {
  const float* box = rois + 4 * patch.box;
  const auto fill = [](const AxisSampler& sampler, Range samples, Tap* taps) {
    for (int i = 0; i < samples.count; ++i) taps[i] = sampler(static_cast<int>(samples.first + i));
  };
  fill(AxisSampler(box[0], box[2], problem.height, problem.crop_height), patch.rows, row_taps);
  fill(AxisSampler(box[1], box[3], problem.width, problem.crop_width), patch.columns, column_taps);
}

void crop_direct(const Problem& problem, const Pointers& pointers, const Patch& patch) {
  OPWRIGHT_DISPATCH(run_direct)(problem, pointers, patch);
}

void crop_staged(const Problem& problem, const Pointers& pointers, const Stage& stage) {
  OPWRIGHT_DISPATCH(run_staged)(problem, pointers, stage);
}

}  // namespace opwright::crop_and_resize_op
#endif
