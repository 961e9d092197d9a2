#include "cpu/pool.hpp"

#include <opwright/sdk/cpu/simd_targets.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/pool.cpp"
#include <hwy/foreach_target.h>

#include <array>

#include <opwright/sdk/cpu/transpose-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace roi_align_op::HWY_NAMESPACE {
namespace {

using namespace opwright::cpu::HWY_NAMESPACE;

// Bins are made into a tile of this size, from which they go to the output in its layout.
constexpr std::int64_t kTileChannels = 64;
constexpr int kTileBins = 256;

// One box of one image. Its functions pool kVectors vectors of channels, from `planes` onwards.
// Planar features take vectors of one lane, which still share the work of finding each pixel.
template <typename T>
struct Pooler {
  template <typename D>
  HWY_INLINE std::int64_t vector_stride(D /*d*/) const {
    return kLanesOf<D> == 1 ? strides.channel : kLanesOf<D>;
  }

  template <int kVectors, typename D, typename Count>
  HWY_INLINE void average_taps(D d, const T* planes, Count count, int bin_row, int bin_column,
                               float* to) const {
    std::array<hn::Vec<D>, kVectors> sums;
    for (auto& sum : sums) sum = hn::Zero(d);
    const int column_list = problem.bin_rows + bin_column;
    const std::span<const Tap> column_taps(table->taps(column_list), table->length(column_list));
    for (const Tap& row : std::span(table->taps(bin_row), table->length(bin_row))) {
      const T* line = planes + std::int64_t{row.pixel} * problem.width * strides.pixel;
      for (const Tap& column : column_taps) {
        const auto weight = hn::Set(d, row.weight * column.weight);
        const T* pixel = line + column.pixel * strides.pixel;
        HWY_UNROLL(8)
        for (int v = 0; v < kVectors; ++v)
          sums[v] = hn::MulAdd(weight, load(d, pixel + v * vector_stride(d), count), sums[v]);
      }
    }
    for (int v = 0; v < kVectors; ++v) hn::StoreU(sums[v], d, to + v * kLanesOf<D>);
  }

  // For a maximum, which is not separable, and for a box whose taps overflow the table.
  template <int kVectors, typename D, typename Count>
  HWY_INLINE void pool_samples(D d, const T* planes, Count count, int bin_row, int bin_column,
                               float* to) const {
    using Vectors = std::array<hn::Vec<D>, kVectors>;
    const bool takes_max = problem.takes_max;
    const auto fold = [&](hn::Vec<D> a, hn::Vec<D> b) OPWRIGHT_INLINE {
      return takes_max ? hn::IfThenElse(hn::Gt(b, a), b, a) : hn::Add(a, b);
    };
    const auto start = hn::Set(d, takes_max ? -HUGE_VALF : 0);
    const float samples = static_cast<float>(rows.count()) * static_cast<float>(columns.count());
    const auto share = hn::Set(d, takes_max ? 1 : 1 / samples);
    Vectors results;
    for (auto& result : results) result = start;
    for (int i = 0; i < rows.count(); ++i) {
      const Sample row = rows(bin_row, i);
      Vectors line;
      for (auto& result : line) result = row.is_inside() ? start : hn::Zero(d);
      const auto take = [&](Tap y, Tap x) OPWRIGHT_INLINE {
        const float weight = y.weight * x.weight;
        const std::int64_t pixel =
            (std::int64_t{y.pixel} * problem.width + x.pixel) * strides.pixel;
        for (int v = 0; v < kVectors; ++v) {
          const auto value =
              weight == 0 ? hn::Zero(d) : load(d, planes + pixel + v * vector_stride(d), count);
          line[v] = fold(line[v], hn::Mul(hn::Set(d, weight), value));
        }
      };
      for (int j = 0; row.is_inside() && j < columns.count(); ++j) {
        const Sample column = columns(bin_column, j);
        for (const Tap& y : {row.low, row.high}) {
          take(y, column.low);
          take(y, column.high);
        }
      }
      for (int v = 0; v < kVectors; ++v) results[v] = fold(results[v], hn::Mul(line[v], share));
    }
    for (int v = 0; v < kVectors; ++v) hn::StoreU(results[v], d, to + v * kLanesOf<D>);
  }

  template <int kVectors, typename D, typename Count = Whole>
  HWY_NOINLINE void pool(D d, const T* planes, cpu::Range bins, float* tile,
                         Count count = {}) const {
    auto row = static_cast<int>(bins.first / problem.bin_columns);
    auto column = static_cast<int>(bins.first % problem.bin_columns);
    for (std::int64_t i = 0; i < bins.count; ++i, tile += kTileChannels) {
      if (table != nullptr) {
        average_taps<kVectors>(d, planes, count, row, column, tile);
      } else {
        pool_samples<kVectors>(d, planes, count, row, column, tile);
      }
      if (++column < problem.bin_columns) continue;
      column = 0;
      ++row;
    }
  }

  void fill_tile(const T* planes, std::int64_t channels, cpu::Range bins, float* tile) const {
    if (strides.channel == 1) {
      constexpr hn::ScalableTag<float> kFloats;
      constexpr std::int64_t kLanes = kLanesOf<decltype(kFloats)>;
      std::int64_t i = 0;
      for (; i + 4 * kLanes <= channels; i += 4 * kLanes)
        pool<4>(kFloats, planes + i, bins, tile + i);
      for (; i < channels; i += kLanes) pool<1>(kFloats, planes + i, bins, tile + i, channels - i);
    } else {
      constexpr hn::CappedTag<float, 1> kOne;
      std::int64_t i = 0;
      for (; i + 8 <= channels; i += 8) pool<8>(kOne, planes + i * strides.channel, bins, tile + i);
      for (; i + 3 <= channels; i += 3) pool<3>(kOne, planes + i * strides.channel, bins, tile + i);
      for (; i < channels; ++i) pool<1>(kOne, planes + i * strides.channel, bins, tile + i);
    }
  }

  const Problem& problem;
  Strides strides;
  AxisSampler rows;
  AxisSampler columns;
  /// Null if the box has none.
  const TapTable* table;
};

Box box_of(const Problem& problem, const void* rois, std::int64_t box) {
  std::array<float, 4> edges;
  dispatch_float(problem.box_dtype, [&]<typename T>(std::type_identity<T>) {
    convert(static_cast<const T*>(rois) + 4 * box, 4, edges.data());
  });
  return {edges[0], edges[1], edges[2], edges[3]};
}

template <typename T>
void pool_typed(const Problem& problem, const Pointers& pointers, const Strides& features,
                const Task& task) {
  const Box box = box_of(problem, pointers.rois, task.box);
  std::array<Tap, kTableBytes / sizeof(Tap)> entries;
  const TapTable table{entries.data(), task.tap_capacity};
  bool fits = table.capacity > 0;
  for (int list = 0; fits && list < TapTable::lists(problem); ++list)
    fits = table.fill(problem, box, list);
  const Pooler<T> pooler{problem, features, box.rows(problem), box.columns(problem),
                         fits ? &table : nullptr};
  const std::int64_t image = image_of(problem, pointers.batch_indices, task.box);
  const bool has_samples = image >= 0 && pooler.rows.count() > 0 && pooler.columns.count() > 0;

  const Strides strides = strides_of(problem, problem.bins());
  const cpu::Pieces bin_pieces(problem.bins(), kTileBins);
  alignas(kCacheLine) std::array<float, kTileBins * kTileChannels> tile;
  if (!has_samples) std::fill_n(tile.data(), bin_pieces.length() * kTileChannels, 0);
  for (std::int64_t first = task.channels.first; first < task.channels.end();
       first += kTileChannels) {
    const std::int64_t channels = std::min(kTileChannels, task.channels.end() - first);
    for (std::int64_t piece = 0; piece < bin_pieces.count(); ++piece) {
      const cpu::Range bins = bin_pieces[piece];
      if (has_samples) {
        const T* planes =
            static_cast<const T*>(pointers.x) + image * features.whole + first * features.channel;
        pooler.fill_tile(planes, channels, bins, tile.data());
      }
      T* to = static_cast<T*>(pointers.y) + task.box * strides.whole + first * strides.channel +
              bins.first * strides.pixel;
      if (problem.channels_last) {
        for (std::int64_t bin = 0; bin < bins.count; ++bin)
          convert(tile.data() + bin * kTileChannels, channels, to + bin * strides.pixel);
      } else {
        transpose(tile.data(), kTileChannels, bins.count, channels, to, strides.channel);
      }
    }
  }
}

void run_pool(const Problem& problem, const Pointers& pointers, const Strides& features,
              const Task& task) {
  dispatch_float(problem.dtype, [&]<typename T>(std::type_identity<T>) {
    pool_typed<T>(problem, pointers, features, task);
  });
}

void run_stage(const Problem& problem, const void* features, std::int64_t image, cpu::Range pixels,
               void* staged) {
  const std::int64_t start = image * problem.channels * problem.image_pixels();
  dispatch_float(problem.dtype, [&]<typename T>(std::type_identity<T>) {
    to_channels_last(static_cast<const T*>(features) + start, problem.channels,
                     problem.image_pixels(), pixels, static_cast<T*>(staged) + start);
  });
}

}  // namespace
}  // namespace roi_align_op::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace roi_align_op {

void pool_box(const Problem& problem, const Pointers& pointers, const Strides& features,
              const Task& task) {
  OPWRIGHT_DISPATCH(run_pool)(problem, pointers, features, task);
}

void stage_pixels(const Problem& problem, const void* features, std::int64_t image,
                  cpu::Range pixels, void* staged) {
  OPWRIGHT_DISPATCH(run_stage)(problem, features, image, pixels, staged);
}

}  // namespace roi_align_op
#endif
