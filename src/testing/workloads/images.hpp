// What the workloads of operators that sample images share.
#pragma once

#include <array>
#include <cmath>

#include "testing/workload.hpp"

namespace opwright {

/// A coordinate that no image holds.
inline double wild_value(Random random, std::uint64_t index) {
  return std::array<double, 5>{NAN, HUGE_VAL, -HUGE_VAL, 3e38, -1e20}[random.below(index, 5)];
}

/// One in 16 is wild, and another a whole number, if `is_wild`.
inline double maybe_wild(double value, bool is_wild, Random random, std::uint64_t index) {
  if (!is_wild) return value;
  const Random dice = random.fork(index);
  const std::int64_t drawn = dice.below(0, 16);
  if (drawn == 0) return wild_value(dice, 1);
  return drawn == 1 ? std::round(value) : value;
}

inline double uniform_in(ValueRange range, Random random, std::uint64_t index) {
  return range.low + (range.high - range.low) * random.uniform(index);
}

/// Standard normal. With the line's `infinite_pixels`, one value in 16 is infinite.
inline CaseInput pixels_input(std::string name, const TensorDesc& desc,
                              const WorkloadFields& fields, Random random) {
  if (!fields.flag("infinite_pixels")) return normal_input(std::move(name), desc, random);
  return {std::move(name), desc, [=] {
            return make_tensor(desc, [&](std::int64_t i) {
              return random.normal(i) * (random.below(i, 16) == 0 ? HUGE_VAL : 1);
            });
          }};
}

/// An input whose element i is `value(i)`.
template <typename Value>
CaseInput computed_input(std::string name, const TensorDesc& desc, Value value) {
  return {std::move(name), desc, [=] { return make_tensor(desc, value); }};
}

}  // namespace opwright
