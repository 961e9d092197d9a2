#include "cpu/fused/blocks.hpp"

#include <algorithm>
#include <array>

#include <opwright/sdk/cpu/simd_targets.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/fused/blocks.cpp"
#include <hwy/foreach_target.h>

#include "cpu/activation-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace fused_norm_op::HWY_NAMESPACE {
namespace {

using namespace cpu::HWY_NAMESPACE;
using cpu::Stores;
using group_norm_op::HWY_NAMESPACE::activate;
using group_norm_op::HWY_NAMESPACE::Floats;
using group_norm_op::HWY_NAMESPACE::kFloats;
using group_norm_op::HWY_NAMESPACE::kLanes;

// In elements. A store that misses the cache holds up all those after it.
constexpr std::int64_t kStoresAhead = 512;

template <typename T>
struct alignas(kCacheLine) Buffer : std::array<T, kMaxBlockPixels + kLanes> {};

// A tensor's elements in a block, as *runs* that lie along Y's memory: the channels of a pixel, or
// with channels first the pixels of a channel.
template <typename T>
struct Runs {
  T* run(std::int64_t index) const { return first + index * gap; }

  T* first;
  std::int64_t gap;
  std::int64_t step;
};

// The Normaliser of each pixel of a block.
struct Pixels {
  Buffer<float> centres;
  Buffer<float> scales;
  Buffer<float> shifts;
};

// Activates and stores `result(i, count)` for each vector of a run, and prefetches from `from`.
// Taking several vectors at once hides the latency of the activation.
template <typename T, typename Result>
HWY_INLINE void write_run(T* to, std::int64_t length, const T* from, std::int64_t ahead,
                          const Activation& activation, bool streams, Result result) {
  std::int64_t at = 0;
  const auto take = [&]<std::size_t kVectors>(auto count) OPWRIGHT_INLINE {
    prefetch(from, at + ahead, kVectors * kLanes);
    std::array<Floats, kVectors> ys;
    for (std::size_t i = 0; i < kVectors; ++i) ys[i] = result(at + i * kLanes, count);
    activate<T>(ys, activation);
    if (kVectors > 1 && streams) {
      for (std::size_t i = 0; i < kVectors; ++i) store(ys[i], to + at + i * kLanes, Streamed{});
    } else {
      prefetch(to, at + kStoresAhead, kVectors * kLanes);
      for (std::size_t i = 0; i < kVectors; ++i) store(ys[i], to + at + i * kLanes, count);
    }
    at += kVectors * kLanes;
  };
  while (at + 4 * kLanes <= length) take.template operator()<4>(Whole{});
  if (at + 2 * kLanes <= length) take.template operator()<2>(Whole{});
  while (at < length) take.template operator()<1>(length - at);
}

template <typename T, bool kChannelsLast>
class BlockWriter {
 public:
  BlockWriter(const Problem& problem, const Pointers& pointers, const Block& block)
      : problem_(problem),
        pointers_(pointers),
        block_(block),
        channels_(std::clamp<std::int64_t>(problem.norm.channels - block.channels.first, 0,
                                           block.channels.count)),
        y_(runs_of(static_cast<T*>(pointers.y), problem.y, block.at)),
        x_(runs_of(static_cast<const T*>(pointers.x), problem.x, block.source.at)) {}

  void write(const Table& table, void* scratch, Stores stores) {
    if (block_.source.kind == Source::Kind::zeros) return clear_from(0);
    clear_from(channels_);
    if (block_.source.kind == Source::Kind::past) return copy_past();
    Pixels pixels;
    if (problem_.statistic != Statistic::group) {
      if (pointers_.skip != nullptr) add_skip(static_cast<T*>(scratch));
      measure(pixels);
    }
    normalise(table, pixels, stores);
  }

 private:
  std::int64_t run_count() const { return kChannelsLast ? block_.pixels : channels_; }
  std::int64_t run_length() const { return kChannelsLast ? channels_ : block_.pixels; }

  template <typename E>
  Runs<E> runs_of(E* tensor, const Layout& layout, const Coordinates& at) const {
    const std::int64_t pixel_step = layout.axes[kAxes - 1];
    const std::int64_t offset =
        layout.offset_of(block_.sample, at) + block_.channels.first * layout.channel;
    return {tensor == nullptr ? nullptr : tensor + offset,
            kChannelsLast ? pixel_step : layout.channel,
            kChannelsLast ? layout.channel : pixel_step};
  }

  void clear_from(std::int64_t channel) const {
    const std::int64_t count = block_.channels.count - channel;
    for (std::int64_t i = 0; count > 0 && i < (kChannelsLast ? block_.pixels : count); ++i) {
      T* const run = kChannelsLast ? y_.run(i) + channel : y_.run(channel + i);
      std::fill_n(run, kChannelsLast ? count : block_.pixels, T{});
    }
  }

  void copy_past() const {
    const auto past =
        runs_of(static_cast<const T*>(pointers_.past), problem_.past, block_.source.at);
    for (std::int64_t run = 0; run < run_count(); ++run) {
      if (past.step == 1) {
        std::copy_n(past.run(run), run_length(), y_.run(run));
      } else {
        for (std::int64_t i = 0; i < run_length(); ++i)
          y_.run(run)[i] = past.run(run)[i * past.step];
      }
    }
  }

  // S then takes the place of X.
  HWY_NOINLINE void add_skip(T* scratch) {
    const Runs<T> sum = pointers_.sum != nullptr && !block_.source.is_padding
                            ? runs_of(static_cast<T*>(pointers_.sum), problem_.x, block_.source.at)
                            : Runs<T>{scratch, run_length(), 1};
    const auto skip =
        runs_of(static_cast<const T*>(pointers_.skip), problem_.skip, block_.source.at);
    const auto bias = runs_of(static_cast<const T*>(pointers_.bias), {.channel = 1}, {});
    for (std::int64_t run = 0; run < run_count(); ++run) {
      for_each_vector(kFloats, run_length(), [&](std::int64_t i, auto count) OPWRIGHT_INLINE {
        const auto read = [&](const Runs<const T>& from) OPWRIGHT_INLINE {
          if (from.step != 0) return load(kFloats, from.run(run) + i, count);
          return hn::Set(kFloats, static_cast<float>(*from.run(run)));
        };
        Floats total = hn::Add(read(x_), read(skip));
        if (bias.first != nullptr) total = hn::Add(total, read(bias));
        store(total, sum.run(run) + i, count);
      });
    }
    x_ = {sum.first, sum.gap, 1};
  }

  // Leaves the sums of the distances from the centres in `shifts`, and of their squares in
  // `scales`.
  HWY_NOINLINE void add_up(Pixels& pixels) const {
    if constexpr (!kChannelsLast) {
      std::fill_n(pixels.shifts.data(), block_.pixels + kLanes, 0);
      std::fill_n(pixels.scales.data(), block_.pixels + kLanes, 0);
    }
    for (std::int64_t run = 0; run < run_count(); ++run) {
      const T* const from = x_.run(run);
      Floats distances = hn::Zero(kFloats);
      Floats squares = hn::Zero(kFloats);
      for_each_vector(kFloats, run_length(), [&](std::int64_t i, auto count) OPWRIGHT_INLINE {
        if constexpr (kChannelsLast) {
          Floats distance =
              hn::Sub(load(kFloats, from + i, count), hn::Set(kFloats, pixels.centres[run]));
          if constexpr (!kIsWhole<decltype(count)>)
            distance = hn::IfThenElseZero(hn::FirstN(kFloats, count), distance);
          distances = hn::Add(distances, distance);
          squares = hn::MulAdd(distance, distance, squares);
        } else {
          prefetch(from, i + 4 * x_.gap);
          const Floats distance =
              hn::Sub(load(kFloats, from + i, count), load(kFloats, &pixels.centres[i]));
          store(hn::Add(load(kFloats, &pixels.shifts[i]), distance), &pixels.shifts[i]);
          store(hn::MulAdd(distance, distance, load(kFloats, &pixels.scales[i])),
                &pixels.scales[i]);
        }
      });
      if constexpr (kChannelsLast) {
        pixels.scales[run] = hn::ReduceSum(kFloats, squares);
        pixels.shifts[run] =
            problem_.statistic == Statistic::layer ? hn::ReduceSum(kFloats, distances) : 0;
      }
    }
  }

  void measure(Pixels& pixels) const {
    std::fill_n(pixels.centres.data(), block_.pixels + kLanes, 0);
    if (problem_.statistic == Statistic::layer) {
      add_up(pixels);
      for (std::int64_t i = 0; i < block_.pixels; ++i)
        pixels.centres[i] = pixels.shifts[i] / static_cast<float>(channels_);
    }
    add_up(pixels);
    for (std::int64_t i = 0; i < block_.pixels; ++i) {
      const Normaliser found =
          normaliser_of_pixel(problem_, pixels.centres[i], pixels.shifts[i], pixels.scales[i]);
      pixels.scales[i] = found.scale;
      pixels.shifts[i] = found.shift;
    }
  }

  // A part of one run of the scale or the shift, which is copied unless it is dense already.
  HWY_INLINE const T* modulation(const Runs<const T>& coarse, std::int64_t run,
                                 std::int64_t coarse_pixel, cpu::Range part,
                                 Buffer<T>& buffer) const {
    if (coarse.first == nullptr) return nullptr;
    const std::int64_t factor = kChannelsLast ? 1 : problem_.axes[kAxes - 1].factor;
    const T* from = kChannelsLast ? coarse.run(coarse_pixel) + part.first * coarse.step
                                  : coarse.run(run) + coarse_pixel * coarse.step;
    if (coarse.step == 1 && factor == 1) return from;
    std::int64_t left = factor - block_.source.at[kAxes - 1] % factor;
    for (std::int64_t i = 0; i < part.count; ++i) {
      buffer[i] = *from;
      if (--left > 0) continue;
      from += coarse.step;
      left = factor;
    }
    return buffer.data();
  }

  HWY_NOINLINE void normalise(const Table& table, const Pixels& pixels, Stores stores) const {
    const Coordinates& at = block_.source.at;
    const auto& axes = problem_.axes;
    const Coordinates line = {at[0] / axes[0].factor, at[1] / axes[1].factor, 0};
    const auto scales = runs_of(static_cast<const T*>(pointers_.scale), problem_.scale, line);
    const auto shifts = runs_of(static_cast<const T*>(pointers_.shift), problem_.shift, line);
    const bool is_modulated = scales.first != nullptr || shifts.first != nullptr;
    const std::int64_t first_entry =
        Table::first_of(problem_, block_.sample) + block_.channels.first;
    // Copies, which the stores cannot be taken to change.
    const Table channels{table.centres + first_entry, table.scales + first_entry,
                         table.shifts + first_entry};
    const Activation activation = problem_.activation;
    const bool is_per_pixel = problem_.statistic != Statistic::group;
    // The next block is read while this one is computed, so that memory is never idle.
    const std::int64_t ahead = kChannelsLast ? block_.pixels * x_.gap : block_.pixels;
    const bool streams = stores == Stores::streamed && are_aligned(kCacheLine, y_.first) &&
                         (y_.gap | run_length()) % kLineElements<T> == 0;
    Buffer<T> scale_buffer;
    Buffer<T> shift_buffer;

    for (std::int64_t run = 0; run < run_count(); ++run) {
      const std::int64_t coarse_pixel =
          is_modulated ? (at[2] + (kChannelsLast ? run : 0)) / axes[2].factor : 0;
      for (std::int64_t first = 0; first < run_length(); first += kMaxBlockPixels) {
        const cpu::Range part{first, std::min(kMaxBlockPixels, run_length() - first)};
        const T* const scale = modulation(scales, run, coarse_pixel, part, scale_buffer);
        const T* const shift = modulation(shifts, run, coarse_pixel, part, shift_buffer);
        const T* const from = x_.run(run) + first;
        const auto result = [&](std::int64_t i, auto count) OPWRIGHT_INLINE {
          const auto along = [&](const float* values) OPWRIGHT_INLINE {
            return load(kFloats, values + first + i, count);
          };
          const auto across = [&](const float* values)
                                  OPWRIGHT_INLINE { return hn::Set(kFloats, values[run]); };
          const auto of_pixel = [&](const Buffer<float>& values) OPWRIGHT_INLINE {
            return kChannelsLast ? across(values.data()) : along(values.data());
          };
          const auto of_channel = [&](const float* values) OPWRIGHT_INLINE {
            return kChannelsLast ? along(values) : across(values);
          };
          Floats y = load(kFloats, from + i, count);
          y = is_per_pixel ? hn::MulAdd(hn::Sub(y, of_pixel(pixels.centres)),
                                        of_pixel(pixels.scales), of_pixel(pixels.shifts))
                           : hn::Sub(y, of_channel(channels.centres));
          y = hn::MulAdd(y, of_channel(channels.scales), of_channel(channels.shifts));
          if (scale != nullptr) y = hn::Mul(y, load(kFloats, scale + i, count));
          return shift != nullptr ? hn::Add(y, load(kFloats, shift + i, count)) : y;
        };
        write_run(y_.run(run) + first, part.count, from, ahead, activation, streams, result);
      }
    }
  }

  const Problem& problem_;
  const Pointers& pointers_;
  const Block& block_;
  // Those of the block's that are not padding.
  std::int64_t channels_;
  Runs<T> y_;
  Runs<const T> x_;
};

void write_any_block(const Problem& problem, const Pointers& pointers, const Table& table,
                     const Block& block, void* scratch, Stores stores) {
  dispatch_float(problem.norm.dtype, [&]<typename T>(std::type_identity<T>) HWY_ATTR {
    if (problem.channels_last) {
      BlockWriter<T, true>(problem, pointers, block).write(table, scratch, stores);
    } else {
      BlockWriter<T, false>(problem, pointers, block).write(table, scratch, stores);
    }
  });
}

}  // namespace
}  // namespace fused_norm_op::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
void fused_norm_op::write_block(const Problem& problem, const Pointers& pointers,
                                const Table& table, const Block& block, void* scratch,
                                cpu::Stores stores) {
  OPWRIGHT_DISPATCH(write_any_block)(problem, pointers, table, block, scratch, stores);
}
#endif
