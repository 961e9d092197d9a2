#include "cpu/tiles.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include <opwright/sdk/cpu/simd_targets.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/tiles.cpp"
#include <hwy/foreach_target.h>

#include <opwright/sdk/cpu/simd-inl.hpp>

#include "cpu/activation-inl.hpp"
#include "cpu/measure-inl.hpp"
#include "cpu/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace group_norm_op::HWY_NAMESPACE {
namespace {

void widen_into(Table<float>& table, const void* from, DType dtype, const Tile& tile,
                float otherwise = 0) {
  if (from == nullptr) return fill(table.data(), tile.channels, otherwise);
  dispatch_float(dtype, [&]<typename T>(std::type_identity<T>) {
    convert(static_cast<const T*>(from) + tile.first_channel, tile.channels, table.data());
  });
}

// Where S is, or X without a skip.
const void* source_of(const Problem& problem, const Pointers& pointers) {
  if (problem.skip == Skip::none) return pointers.x;
  return problem.has_sum ? pointers.sum : pointers.y;
}

template <typename T>
HWY_NOINLINE void add_skip(const Problem& problem, const Pointers& pointers, const Tile& tile,
                           const Rows& rows) {
  const auto* x = static_cast<const T*>(pointers.x);
  const auto* skip = static_cast<const T*>(pointers.skip);
  auto* sum = static_cast<T*>(problem.has_sum ? pointers.sum : pointers.y);
  Table<float> biases;
  widen_into(biases, pointers.bias, problem.dtype, tile, -0.0F);  // +0 would change a sum of -0.
  rows.repeat(biases);
  const bool is_full = problem.skip == Skip::full;
  Table<float> skips;
  if (!is_full) {
    widen_into(skips, skip + tile.sample * problem.channels, problem.dtype, tile);
    rows.repeat(skips);
  }
  // S is read again at once, so it is never streamed.
  for_each_step(rows, Stores::cached, sum, [&](const auto& step) OPWRIGHT_INLINE {
    auto values = step.read(x);
    if (is_full) {
      const auto skipped = step.read(skip);
      for (std::size_t i = 0; i < values.size(); ++i) values[i] = hn::Add(values[i], skipped[i]);
    }
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!is_full) values[i] = hn::Add(values[i], step.lookup(skips, i));
      values[i] = hn::Add(values[i], step.lookup(biases, i));
    }
    step.write(values, sum);
  });
}

// y = (x - centre) * scale + shift. The centre is the float nearest to the mean, and what it
// misses of the mean is in the shift.
struct Affine {
  Table<float> centres;
  Table<float> scales;
  Table<float> shifts;
};

HWY_NOINLINE void set_affine(Affine& affine, const Problem& problem, const Pointers& pointers,
                             const Tile& tile, const Rows& rows, const Moments* moments) {
  const std::int64_t group_channels = tile.channels / tile.groups;
  for (std::int64_t group = 0; group < tile.groups; ++group) {
    const auto [count, mean, squared_deviations] = moments[group];
    const double variance = std::max(squared_deviations / count, 0.0);
    const bool is_finite =
        std::abs(squared_deviations) <= std::numeric_limits<float>::max() * count;
    const double scale = is_finite ? 1 / std::sqrt(variance + problem.epsilon) : NAN;
    const auto centre = static_cast<float>(mean);
    const std::int64_t first = group * group_channels;
    fill(&affine.centres[first], group_channels, centre);
    fill(&affine.scales[first], group_channels, static_cast<float>(scale));
    fill(&affine.shifts[first], group_channels, static_cast<float>((centre - mean) * scale));
  }
  Table<float> gammas;
  Table<float> betas;
  widen_into(gammas, pointers.gamma, problem.gamma_dtype, tile, 1);
  widen_into(betas, pointers.beta, problem.beta_dtype, tile);
  // Any payload of a NaN is dropped, as `narrow` requires.
  const auto parameter = [](const float* from) OPWRIGHT_INLINE {
    const Floats value = load(kFloats, from);
    return hn::IfThenElse(hn::IsNaN(value), hn::Set(kFloats, NAN), value);
  };
  for (std::int64_t i = 0; i < tile.channels; i += kLanes) {
    const Floats gamma = parameter(&gammas[i]);
    store(hn::Mul(load(kFloats, &affine.scales[i]), gamma), &affine.scales[i]);
    store(hn::MulAdd(load(kFloats, &affine.shifts[i]), gamma, parameter(&betas[i])),
          &affine.shifts[i]);
  }
  rows.repeat(affine.centres);
  rows.repeat(affine.scales);
  rows.repeat(affine.shifts);
}

template <typename T>
HWY_NOINLINE void apply(const Affine& affine, const Activation activation, const Rows& rows,
                        const T* from, T* to, Stores stores) {
  for_each_step(rows, stores, to, [&](const auto& step) OPWRIGHT_INLINE {
    auto values = step.read(from);
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = hn::MulAdd(hn::Sub(values[i], step.lookup(affine.centres, i)),
                             step.lookup(affine.scales, i), step.lookup(affine.shifts, i));
    }
    activate<T>(values, activation);
    step.write(values, to);
  });
}

void measure_tile(const Problem& problem, const Pointers& pointers, const Tile& tile,
                  Moments* moments) {
  const Rows rows(problem, tile);
  dispatch_float(problem.dtype, [&]<typename T>(std::type_identity<T>) {
    if (problem.skip != Skip::none) add_skip<T>(problem, pointers, tile, rows);
    const T* from = static_cast<const T*>(source_of(problem, pointers)) + rows.start;
    if (problem.channels_last && problem.pixels > 1) {
      measure_columns(from, tile, rows, moments);
    } else {
      measure_runs(from, tile, moments);
    }
  });
}

void normalise_tile(const Problem& problem, const Pointers& pointers, const Tile& tile,
                    const Moments* moments, const Activation& activation, Stores stores) {
  const Rows rows(problem, tile);
  Affine affine;
  set_affine(affine, problem, pointers, tile, rows, moments);
  dispatch_float(problem.dtype, [&]<typename T>(std::type_identity<T>) {
    apply(affine, activation, rows, static_cast<const T*>(source_of(problem, pointers)),
          static_cast<T*>(pointers.y), stores);
  });
}

}  // namespace
}  // namespace group_norm_op::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace group_norm_op {

void measure(const Problem& problem, const Pointers& pointers, const Tile& tile, Moments* moments) {
  OPWRIGHT_DISPATCH(measure_tile)(problem, pointers, tile, moments);
}

void normalise(const Problem& problem, const Pointers& pointers, const Tile& tile,
               const Moments* moments, const Activation& activation, cpu::Stores stores) {
  OPWRIGHT_DISPATCH(normalise_tile)(problem, pointers, tile, moments, activation, stores);
}

}  // namespace group_norm_op
#endif
