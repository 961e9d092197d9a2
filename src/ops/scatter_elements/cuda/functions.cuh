#pragma once

#include "ops/scatter_elements/cuda/convert.cuh"
#include "ops/scatter_elements/cuda/fold.cuh"
#include "ops/scatter_elements/cuda/gather.cuh"
#include "ops/scatter_elements/cuda/spread.cuh"
#include "ops/scatter_elements/cuda/tile.cuh"

namespace opwright::scatter_elements_op {

template <typename T, Reduction kReduction>
Functions functions_of() {
  using R = Reducer<T, kReduction>;
  constexpr bool kCellIsElement = std::is_same_v<typename R::Cell, T>;
  constexpr bool kIsExtremum = kReduction == Reduction::min || kReduction == Reduction::max;
  Functions functions{.cell_bytes = sizeof(typename R::Cell),
                      .cell_is_element = kCellIsElement,
                      .copy = convert<Reducer<T, Reduction::none>, false>,
                      .spread = spread<R, int>,
                      .spread_huge = spread<R, std::int64_t>,
                      .tile = tile<R>,
                      .gather = gather<R>};
  if constexpr (kCellIsElement && !(kIsExtremum && std::is_floating_point_v<T>)) {
    functions.lift = functions.copy;
  } else {
    functions.lift = convert<R, false>;
  }
  if constexpr (!kCellIsElement) functions.finish = convert<R, true>;
  if constexpr (kReduction == Reduction::none || (!kIsExtremum && !std::is_integral_v<T>)) {
    functions.fold = fold<R>;
  }
  return functions;
}

template <typename T>
Functions functions_for(Reduction reduction) {
  switch (reduction) {
    case Reduction::add:
      return functions_of<T, Reduction::add>();
    case Reduction::mul:
      return functions_of<T, Reduction::mul>();
    case Reduction::min:
      return functions_of<T, Reduction::min>();
    case Reduction::max:
      return functions_of<T, Reduction::max>();
    case Reduction::mean:
      return functions_of<T, Reduction::mean>();
    default:
      return functions_of<T, Reduction::none>();
  }
}

}  // namespace opwright::scatter_elements_op
