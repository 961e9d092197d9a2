#pragma once

#include <opwright/sdk/cuda/launch.cuh>

#include "cuda/params.hpp"

namespace scatter_elements_op {

/// Each thread combines one column of a run of sorted entries, in order. A key that starts in the
/// run is applied to its cell here; one that goes on from the run before is carried to the next
/// level. So no level touches a cell twice, and the order is the same on every run.
template <typename R>
__global__ void __launch_bounds__(kThreads) fold(const __grid_constant__ FoldParams params) {
  using T = typename R::Element;
  using Cell = typename R::Cell;
  const Units& units = params.units;
  const std::int64_t width = units.width.value();
  const auto [run, column] = units.width.divide(gpu::grid_thread());
  gpu::await_previous_kernel();
  if (run * FoldParams::kRun >= params.entries) return;

  const auto first = static_cast<int>(run * FoldParams::kRun);
  const int end = min(first + FoldParams::kRun, params.entries);
  const auto value_of = [&, column = column](int entry) {
    if (!params.numbers) return static_cast<const Cell*>(params.values)[entry * width + column];
    const std::int64_t unit = units.first_unit + params.numbers[entry];
    return R::lift(static_cast<const T*>(params.values)[unit * width + column]);
  };

  unsigned key = params.keys[first];
  bool is_carried = first > 0 && params.keys[first - 1] == key;
  if (column == 0) params.carried_keys[run] = is_carried ? key : units.keys;
  Cell total{};
  const auto flush = [&, run = run, column = column] {
    if (key == units.keys) return;
    if (is_carried) {
      static_cast<Cell*>(params.carried_values)[run * width + column] = total;
    } else {
      const std::int64_t at = (units.first_key + key) * params.key_stride + column;
      R::apply(static_cast<Cell*>(params.pointers.cells) + at, total);
    }
  };

  constexpr int kInFlight = 4;
#pragma unroll 1
  for (int batch = first; batch < end; batch += kInFlight) {
    unsigned keys[kInFlight];
    Cell values[kInFlight] = {};
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      keys[k] = batch + k < end ? params.keys[batch + k] : units.keys;
      if (keys[k] != units.keys) values[k] = value_of(batch + k);
    }
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      if (keys[k] != key) {
        flush();
        key = keys[k];
        is_carried = false;
        total = values[k];
      } else {
        total = batch + k == first ? values[k] : R::combine(total, values[k]);
      }
    }
  }
  flush();
}

}  // namespace scatter_elements_op
