#pragma once

#include "cuda/convert.cuh"
#include "cuda/fold.cuh"
#include "cuda/gather.cuh"
#include "cuda/spread.cuh"
#include "cuda/tile.cuh"

namespace scatter_elements_op {

/// kOrderShows is whether the result can depend on the order of the updates.
template <typename R, bool kOrderShows>
Functions functions_of() {
  using T = typename R::Element;
  constexpr bool kCellIsElement = std::is_same_v<typename R::Cell, T>;
  Functions functions{.cell_bytes = sizeof(typename R::Cell),
                      .cell_is_element = kCellIsElement,
                      .copy = convert<Reducer<T, Reduction::none>, false>,
                      .spread = spread<R, int>,
                      .spread_huge = spread<R, std::int64_t>,
                      .tile = tile<R>,
                      .gather = gather<R>};
  // A float extremum's lift() changes the bits of a NaN.
  if constexpr (kCellIsElement && (kOrderShows || std::is_integral_v<T>)) {
    functions.lift = functions.copy;
  } else {
    functions.lift = convert<R, false>;
  }
  if constexpr (!kCellIsElement) {
    functions.finish = convert<R, true>;
    functions.finish_gather = finish_gather<R>;
  }
  if constexpr (kOrderShows) functions.fold = fold<R>;
  return functions;
}

template <typename T>
Functions combining_functions(Reduction reduction) {
  constexpr bool kRounds = !std::is_integral_v<T>;
  switch (reduction) {
    case Reduction::add:
      return functions_of<Reducer<T, Reduction::add>, kRounds>();
    case Reduction::mul:
      return functions_of<Reducer<T, Reduction::mul>, kRounds>();
    case Reduction::min:
      return functions_of<Reducer<T, Reduction::min>, false>();
    case Reduction::max:
      return functions_of<Reducer<T, Reduction::max>, false>();
    default:
      return functions_of<Reducer<T, Reduction::mean>, kRounds>();
  }
}

}  // namespace scatter_elements_op
