// What the workloads of scatters share: their targets, their values and their tolerances.
#pragma once

#include <algorithm>
#include <cmath>

#include "testing/workload.hpp"

namespace opwright {

/// For `u` in [0, 1). If it is skewed, the first few rows are hot.
inline std::int64_t drawn_row(double u, std::int64_t rows, bool is_skewed) {
  return static_cast<std::int64_t>((is_skewed ? u * u * u * u : u) * static_cast<double>(rows));
}

/// More of the draws than any one row is likely to get.
inline double heaviest_drawn_load(double draws, std::int64_t rows, bool is_skewed) {
  const double share = std::pow(std::max(rows, {1}), is_skewed ? -0.25 : -1);
  return std::min(draws, 2 * share * draws + 32);
}

/// What is combined, as the key `values` asks.
struct ScatterValues {
  ScatterValues(const WorkloadFields& fields, std::string_view reduction, double heaviest_load);

  /// Element i is value number `key(i)`.
  template <typename Key>
  Tensor make(const TensorDesc& desc, Random random, const Key& key) const {
    if (is_floating(desc.dtype) && (is_product || !is_small_integer)) {
      return make_tensor(desc, [&](std::int64_t i) { return real(random, key(i)); });
    }
    return make_tensor(desc, [&](std::int64_t i) { return integer(random, key(i)); });
  }

  double real(Random random, std::int64_t key) const;
  std::int64_t integer(Random random, std::int64_t key) const;
  /// What accumulating in float32, in any order, and rounding once to `dtype` allows.
  Tolerance tolerance(DType dtype, std::string_view reduction) const;

  bool is_product;
  bool is_small_integer;
  bool is_extreme;
  /// The most values that go to one place, and how often the same one may be among them.
  double load;
  double repeats = 0;
};

}  // namespace opwright
