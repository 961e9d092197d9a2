// A call of `map` or `reduce_then_map`, as rows of elements. Both devices walk these.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "opwright/tensor.hpp"

namespace opwright::portable {

/// A float tensor for a kernel to read. As in NumPy, its last axis lies along the output's last.
struct Input {
  Input(const TensorView& tensor) : tensor(&tensor) {}
  /// For an optional input. Where it is null, every element is `otherwise`.
  Input(const TensorView* tensor, float otherwise) : tensor(tensor), otherwise(otherwise) {}

  /// Lays its first axis along this one of the output instead, as a bias for each channel needs.
  Input from_axis(std::size_t axis) const {
    Input placed = *this;
    placed.first_axis = axis;
    return placed;
  }

  const TensorView* tensor;
  float otherwise = 0;
  std::optional<std::size_t> first_axis;
};

/// The most axes that count the rows, once those that every tensor steps through evenly are merged.
inline constexpr int kRowAxes = 7;

/// Where one tensor's elements are. Distances count elements, and are 0 where it is broadcast.
struct Operand {
  /// Null if every element is `constant`.
  void* data;
  float constant;
  DType dtype;
  /// From one element of a row to the next.
  std::int64_t step;
  /// From one row to the next along each of the rows' axes.
  std::array<std::int64_t, kRowAxes> strides;
};

/// A row runs along the axis that is reduced, or else along the output's innermost.
struct Rows {
  std::int64_t length;
  std::int64_t count;
  /// There is at least one axis, and the one with the output's smallest stride is first.
  int rank;
  std::array<std::int64_t, kRowAxes> shape;
};

/// Fills in `operands`, the output's first. Refuses tensors that are not floats or do not
/// broadcast.
Rows rows_of(const TensorView& output, std::span<const Input> inputs,
             std::optional<std::int64_t> axis, std::span<Operand> operands);

template <std::size_t N>
struct Operands {
  Operands(const TensorView& output, std::span<const Input> inputs,
           std::optional<std::int64_t> axis)
      : rows(rows_of(output, inputs, axis, all)) {}

  std::array<Operand, N + 1> all;
  Rows rows;
};

}  // namespace opwright::portable
