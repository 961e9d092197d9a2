#pragma once

#include <cstdint>
#include <vector>

#include "problem.hpp"

namespace scatter_elements_op {

/// A distance, in elements, in each of the tensors.
struct Offsets {
  friend Offsets operator+(const Offsets& a, const Offsets& b) {
    return {a.data + b.data, a.index + b.index, a.update + b.update};
  }
  friend Offsets operator*(std::int64_t steps, const Offsets& a) {
    return {steps * a.data, steps * a.index, steps * a.update};
  }

  std::int64_t data;
  std::int64_t index;
  std::int64_t update;
};

struct Dimension {
  std::int64_t extent;
  Offsets stride;
};

/// The updates as lines of positions by columns, where a step along any of the three is one stride
/// in every tensor. Columns are adjacent in the data and the updates. Axes that do not fit this
/// pattern cut the call into slices.
struct Geometry {
  explicit Geometry(const Problem& problem);

  std::int64_t slice_count() const;
  /// Of the updates at a position, and of the data at target 0.
  Offsets at(std::int64_t slice, std::int64_t line, std::int64_t position,
             std::int64_t column) const;

  std::vector<Dimension> slices;
  Dimension lines;
  Dimension positions;
  Dimension columns;
  std::int64_t targets;
  std::int64_t target_stride;
};

}  // namespace scatter_elements_op
