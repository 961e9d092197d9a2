// The functions of one call, as a list that a GPU can hold.
#pragma once

#include <cstdint>
#include <limits>

#include "opwright/host_device.hpp"

/// Marks a function that only the kernels of a portable source call.
#ifdef __CUDACC__
#define OPWRIGHT_DEVICE __device__
#else
#define OPWRIGHT_DEVICE
#endif

namespace opwright::portable {

enum class Reducer : std::uint8_t { sum, max, min };

template <Reducer kReducer>
inline constexpr float kIdentity = kReducer == Reducer::sum ? 0
                                   : kReducer == Reducer::max
                                       ? -std::numeric_limits<float>::infinity()
                                       : std::numeric_limits<float>::infinity();

template <Reducer kReducer, typename Function>
struct Reduction {
  static constexpr Reducer kKind = kReducer;
  Function function;
};

/// The sum of `function` along the axis. The largest and the least are NaN if any value is.
template <typename Function>
Reduction<Reducer::sum, Function> sum_of(Function function) {
  return {function};
}

template <typename Function>
Reduction<Reducer::max, Function> max_of(Function function) {
  return {function};
}

template <typename Function>
Reduction<Reducer::min, Function> min_of(Function function) {
  return {function};
}

/// Some reductions, and then a map.
template <typename First, typename... Rest>
struct Chain {
  static constexpr bool kReduces = true;
  static constexpr Reducer kReducer = First::kKind;
  First first;
  Chain<Rest...> rest;
};

template <typename Map>
struct Chain<Map> {
  static constexpr bool kReduces = false;
  Map first;
};

template <typename First, typename... Rest>
Chain<First, Rest...> chain(First first, Rest... rest) {
  if constexpr (sizeof...(Rest) == 0) {
    return {first};
  } else {
    return {first, chain(rest...)};
  }
}

}  // namespace opwright::portable
