#pragma once

#include "cuda/convert.cuh"
#include "cuda/fold.cuh"
#include "cuda/gather.cuh"
#include "cuda/spread.cuh"
#include "cuda/tile.cuh"

namespace scatter_elements_op {

template <typename R>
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
  if constexpr (kCellIsElement && R::kLiftKeepsBits) {
    functions.lift = functions.copy;
  } else {
    functions.lift = convert<R, false>;
  }
  if constexpr (!kCellIsElement) {
    functions.finish = convert<R, true>;
    functions.finish_gather = finish_gather<R>;
  }
  if constexpr (R::kOrderShows) functions.fold = fold<R>;
  return functions;
}

template <typename T>
Functions combining_functions(Reduction reduction) {
  switch (reduction) {
    case Reduction::add:
      return functions_of<Reducer<T, Reduction::add>>();
    case Reduction::mul:
      return functions_of<Reducer<T, Reduction::mul>>();
    case Reduction::min:
      return functions_of<Reducer<T, Reduction::min>>();
    case Reduction::max:
      return functions_of<Reducer<T, Reduction::max>>();
    default:
      return functions_of<Reducer<T, Reduction::mean>>();
  }
}

}  // namespace scatter_elements_op
