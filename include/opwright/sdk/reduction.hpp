// How a scatter combines the values that go to one place.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <string_view>

namespace opwright {

enum class Reduction : std::uint8_t { none, add, mul, min, max, mean };

/// `name` must be one of them, which an attribute's `values` can ensure.
inline Reduction reduction_named(std::string_view name) {
  constexpr std::array<std::string_view, 6> kNames = {"none", "add", "mul", "min", "max", "mean"};
  return static_cast<Reduction>(std::find(kNames.begin(), kNames.end(), name) - kNames.begin());
}

/// What leaves any value unchanged. A mean accumulates as a sum.
template <typename Total>
constexpr Total identity_of(Reduction reduction) {
  using Limits = std::numeric_limits<Total>;
  constexpr bool kIsFloat = Limits::has_infinity;
  if (reduction == Reduction::mul) return 1;
  if (reduction == Reduction::min) return kIsFloat ? Limits::infinity() : Limits::max();
  if (reduction == Reduction::max) return kIsFloat ? -Limits::infinity() : Limits::min();
  return -Total{0};
}

}  // namespace opwright
