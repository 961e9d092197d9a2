#include "cpu/tiles.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <utility>

#include <opwright/sdk/cpu/simd_targets.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/tiles.cpp"
#include <hwy/foreach_target.h>

#include <opwright/sdk/cpu/reduction-inl.hpp>

#include "cpu/elements-inl.hpp"
#include "cpu/indices-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace scatter_elements_op::HWY_NAMESPACE {
namespace {

// T is the type of the tensors and Total that of the totals.

template <Reduction kReduction, typename Total, typename T>
HWY_INLINE void combine_row(Total* totals, const T* updates, std::int64_t length) {
  const hn::ScalableTag<Total> d;
  for_each_vector(d, length, [&](std::int64_t i, auto count) OPWRIGHT_INLINE {
    store(combine<kReduction>(load(d, totals + i, count), load(d, updates + i, count)), totals + i,
          count);
  });
}

// ---- Between the tensors and the totals.

// Calls `body(offset, total_offset, length)` for each run that is adjacent in the totals and in
// the data or the output. Before it, `ask_ahead(offset, length)` is given the start of a later run.
template <typename AskAhead, typename Body>
HWY_INLINE void for_each_run(const Geometry& geometry, const Tile& tile, const Totals& totals,
                             AskAhead ask_ahead, Body body) {
  constexpr std::int64_t kRunsAhead = 8;
  const std::int64_t line_stride = geometry.lines.stride.data;
  const std::int64_t origin = data_origin(geometry, tile);
  std::int64_t length = tile.columns.count;
  std::int64_t targets = tile.targets.count;
  std::int64_t lines = tile.lines.count;
  if (length == geometry.target_stride) length *= std::exchange(targets, 1);
  if (length == line_stride) length *= std::exchange(lines, 1);
  for (std::int64_t line = 0; line < lines; ++line) {
    for (std::int64_t target = 0; target < targets; ++target) {
      const std::int64_t at = origin + line * line_stride + target * geometry.target_stride;
      if (target + kRunsAhead < targets) {
        ask_ahead(at + kRunsAhead * geometry.target_stride, std::min<std::int64_t>(length, 128));
      }
      body(at, line * totals.line_stride + target * totals.target_stride, length);
    }
  }
}

template <typename T, typename Total>
void start(const Job& job, const Tile& tile, const Totals& totals, cpu::Stores stores) {
  const auto* data = static_cast<const T*>(job.data);
  const auto ask_ahead = [&](std::int64_t from, std::int64_t length)
                             OPWRIGHT_INLINE { prefetch(data, from, length); };
  for_each_run(job.geometry, tile, totals, ask_ahead,
               [&](std::int64_t from, std::int64_t to, std::int64_t length) {
                 Total* values = static_cast<Total*>(totals.values) + to;
                 // A long memcpy writes whole lines without reading them first.
                 if (std::is_same_v<T, Total> && stores == cpu::Stores::cached && length >= 1024) {
                   std::memcpy(values, data + from, length * sizeof(T));
                 } else {
                   convert(data + from, length, values, stores);
                 }
               });
  if (totals.counts != nullptr) std::fill_n(totals.counts, tile.size(), 1);
}

template <typename Total>
void clear(const Job& job, std::int64_t count, const Totals& totals) {
  std::fill_n(static_cast<Total*>(totals.values), count, identity_of<Total>(job.problem.reduction));
  if (totals.counts != nullptr) std::fill_n(totals.counts, count, 0);
}

template <typename Total, Reduction kReduction>
void merge(std::int64_t count, const Totals& totals, const Totals& later) {
  combine_row<kReduction>(static_cast<Total*>(totals.values), static_cast<Total*>(later.values),
                          count);
  if (kReduction == Reduction::add && totals.counts != nullptr) {
    combine_row<Reduction::add>(totals.counts, later.counts, count);
  }
}

HWY_NOINLINE void divide(float* sums, const std::int64_t* counts, std::int64_t length) {
  const hn::Rebind<float, hn::ScalableTag<std::int64_t>> d;
  for_each_vector(d, length, [&](std::int64_t i, auto count) OPWRIGHT_INLINE {
    const auto divisor = hn::DemoteTo(d, load(hn::ScalableTag<std::int64_t>(), counts + i, count));
    const auto sum = load(d, sums + i, count);
    store(hn::IfThenElse(hn::IsNaN(sum), sum, hn::Div(sum, divisor)), sums + i, count);
  });
}

// Rounds down. No instruction set divides integer vectors, but below 2^52 a float64 quotient never
// rounds up to the next whole number.
HWY_NOINLINE void divide(std::int64_t* sums, const std::int64_t* counts, std::int64_t length) {
  const hn::ScalableTag<std::int64_t> d;
  const hn::ScalableTag<double> doubles;
  for_each_vector(d, length, [&](std::int64_t first, auto count) OPWRIGHT_INLINE {
    const auto sum = hn::ConvertTo(doubles, load(d, sums + first, count));
    if (hn::AllTrue(doubles, hn::Lt(hn::Abs(sum), hn::Set(doubles, 0x1p52)))) {
      const auto mean = hn::Div(sum, hn::ConvertTo(doubles, load(d, counts + first, count)));
      store(hn::ConvertInRangeTo(d, hn::Floor(mean)), sums + first, count);
      return;
    }
    for (std::int64_t i = first; i < std::min(first + kLanesOf<decltype(d)>, length); ++i) {
      sums[i] = sums[i] / counts[i] - (sums[i] % counts[i] < 0 ? 1 : 0);
    }
  });
}

// Widening and rounding restore the bits of any number, but not those of every NaN.
template <typename T>
HWY_NOINLINE void round_keeping_nans(const float* totals, const T* data, std::int64_t length,
                                     T* output, cpu::Stores stores) {
  const hn::ScalableTag<float> d;
  const hn::Rebind<std::uint16_t, decltype(d)> bits;
  for_each_vector(d, length, stores, output, [&](std::int64_t i, auto count) OPWRIGHT_INLINE {
    const auto total = load(d, totals + i, count);
    auto rounded = narrow<T>(total);
    if (!hn::AllFalse(d, hn::IsNaN(total))) {
      const auto was_nan = hn::DemoteMaskTo(bits, d, hn::IsNaN(load(d, data + i, count)));
      rounded = hn::IfThenElse(was_nan, load(bits, data + i, count), rounded);
    }
    store(rounded, output + i, count);
  });
}

template <typename T, typename Total>
void finish(const Job& job, const Tile& tile, const Totals& totals, cpu::Stores stores) {
  auto* values = static_cast<Total*>(totals.values);
  auto* output = static_cast<T*>(job.output);
  if constexpr (requires { divide(values, totals.counts, 0); }) {
    if (totals.counts != nullptr) divide(values, totals.counts, tile.size());
  }
  const auto ask_ahead = [&](std::int64_t to, std::int64_t length) OPWRIGHT_INLINE {
    if (stores == cpu::Stores::cached) prefetch(output, to, length);
  };
  for_each_run(job.geometry, tile, totals, ask_ahead,
               [&](std::int64_t to, std::int64_t from, std::int64_t length) {
                 if constexpr (kIsNarrowFloat<T>) {
                   round_keeping_nans(values + from, static_cast<const T*>(job.data) + to, length,
                                      output + to, stores);
                 } else {
                   convert(values + from, length, output + to, stores);
                 }
               });
}

// ---- Updates, a row at a time.

template <typename T, typename Total, Reduction kReduction>
void add_rows(const Job& job, const Tile& tile, const Totals& totals) {
  const std::int64_t length = tile.columns.count;
  const std::int64_t row_stride = job.geometry.positions.stride.update;
  const std::int64_t lead = std::min<std::int64_t>(length, 1024 / sizeof(T));
  const std::int64_t rows_ahead = std::min<std::int64_t>(2048 / sizeof(T) / lead, 16);
  PickedRows picked(job, tile);
  while (picked.next()) {
    const T* updates = static_cast<const T*>(job.updates) + picked.update_origin();
    const std::int64_t line = picked.line() * totals.line_stride;
    auto* values = static_cast<Total*>(totals.values) + line;
    const std::int64_t count = picked.count();
    for (std::int64_t row = -rows_ahead; row < count; ++row) {
      if (const std::int64_t ahead = row + rows_ahead; ahead < count) {
        prefetch(updates, picked.position(ahead) * row_stride, lead);
        prefetch(values, picked.target(ahead) * totals.target_stride, lead);
      }
      if (row < 0) continue;
      const std::int64_t at = picked.target(row) * totals.target_stride;
      combine_row<kReduction>(values + at, updates + picked.position(row) * row_stride, length);
      if (totals.counts != nullptr) ++totals.counts[line + at];
    }
  }
  // Only the first column has been counted.
  for (std::int64_t at = 0; totals.counts != nullptr && at < tile.size(); at += length) {
    std::fill_n(totals.counts + at + 1, length - 1, totals.counts[at]);
  }
}

template <typename T, typename Total, Reduction kReduction>
TileSteps steps_of() {
  return {.find_row_targets = find_row_targets,
          .start = start<T, Total>,
          .clear = clear<Total>,
          .add_rows = add_rows<T, Total, kReduction>,
          .add_elements = add_elements<T, Total, kReduction>,
          .merge = merge<Total, kReduction>,
          .finish = finish<T, Total>};
}

template <typename T, typename Total = T>
TileSteps steps_of(Reduction reduction) {
  if (reduction == Reduction::mul) return steps_of<T, Total, Reduction::mul>();
  if (reduction == Reduction::min) return steps_of<T, Total, Reduction::min>();
  if (reduction == Reduction::max) return steps_of<T, Total, Reduction::max>();
  return steps_of<T, Total, Reduction::add>();
}

TileSteps choose_steps(const Problem& problem) {
  using std::int32_t, std::int64_t, std::uint16_t;
  if (problem.reduction == Reduction::none) {
    // Only bits move, so only their number matters.
    if (size_of(problem.dtype) == 2) return steps_of<uint16_t, uint16_t, Reduction::none>();
    if (size_of(problem.dtype) == 4) return steps_of<int32_t, int32_t, Reduction::none>();
    return steps_of<int64_t, int64_t, Reduction::none>();
  }
  if (problem.dtype == DType::int64) return steps_of<int64_t>(problem.reduction);
  if (total_dtype(problem) == DType::int64) return steps_of<int32_t, int64_t, Reduction::add>();
  if (problem.dtype == DType::int32) return steps_of<int32_t>(problem.reduction);
  return dispatch_float(problem.dtype, [&]<typename T>(std::type_identity<T>) {
    return steps_of<T, float>(problem.reduction);
  });
}

}  // namespace
}  // namespace scatter_elements_op::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace scatter_elements_op {

TileSteps tile_steps(const Problem& problem) { return OPWRIGHT_DISPATCH(choose_steps)(problem); }

}  // namespace scatter_elements_op
#endif
