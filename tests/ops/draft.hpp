#pragma once

#include <fmt/ranges.h>

#include <cmath>
#include <vector>

#include "ops/problems.hpp"
#include "testing/data.hpp"

namespace opwright {

inline double most_elements() {
  return static_cast<double>(number_from_environment("OPWRIGHT_TEST_ELEMENTS", 3'000'000));
}

/// A line that is being made up, and the dice for it.
class Draft {
 public:
  Draft(std::string_view op, std::uint64_t seed) : random_(seed) {
    text_ = fmt::format(R"({{"name": "random_{0}", "op": "{1}", "seed": {0})", seed, op);
    set("misaligned", one_in(5));
  }

  double uniform() { return random_.uniform(draws_++); }
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + random_.below(draws_++, high - low + 1);
  }
  bool one_in(std::int64_t count) { return between(1, count) == 1; }
  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

  /// Any order of magnitude, the larger ones more often.
  double size() { return std::pow(most_elements(), std::sqrt(uniform())); }

  /// Often a round number, as models have and vectors need, and otherwise any.
  std::int64_t extent_near(double wanted) {
    const auto extent = std::max<std::int64_t>(std::llround(wanted), 1);
    const auto step = pick<std::int64_t>({1, 1, 2, 8, 8, 32});
    return extent >= step ? extent / step * step : extent;
  }

  /// Extents whose product is about `size`.
  Dims shape(std::size_t rank, double size) {
    std::vector<double> weights(rank);
    double total = 0;
    for (double& weight : weights) total += weight = std::pow(uniform(), 2) + 1e-9;
    Dims extents;
    for (const double weight : weights)
      extents.push_back(extent_near(std::pow(size, weight / total)));
    return extents;
  }

  void maybe_empty(std::int64_t& extent) { extent = one_in(40) ? 0 : extent; }

  template <typename T>
  void set(std::string_view key, const T& value) {
    if constexpr (std::is_convertible_v<T, std::string_view>) {
      text_ += fmt::format(R"(, "{}": "{}")", key, value);
    } else {
      text_ += fmt::format(R"(, "{}": {})", key, value);
    }
  }

  const char* float_type() { return pick({"float32", "float16", "bfloat16"}); }

  void set_layout(std::int64_t channels) {
    const bool channels_last = one_in(2);
    set("channels_last", channels_last);
    if (channels_last && one_in(3)) {
      set("pitch",
          pick({channels, channels + 1, round_up(channels, 8), round_up(channels, 8) + 8}));
    }
  }

  std::string line() const { return text_ + "}"; }

 private:
  Random random_;
  std::uint64_t draws_ = 0;
  std::string text_;
};

}  // namespace opwright
