#pragma once

#include <cstdint>
#include <vector>

#include <opwright/sdk/reduction.hpp>

#include "instances.hpp"

namespace scatter_elements_op {

using namespace opwright;

/// A run of axes of `updates` that the other tensors also see as one.
struct Axis {
  std::int64_t extent;
  std::int64_t data_stride;
  std::int64_t index_stride;
};

/// `data` and the output are (data_outer, targets, data_inner) and `updates` is (outer, positions,
/// inner), all linear. Update (o, p, i) goes to the output's element
///   offset(outer_axes, o) + index * data_inner + offset(inner_axes, i),
/// where offset() splits a number over the axes, the last fastest, and applies their data strides.
/// Its index is found likewise, with the index strides and p * position_stride.
struct Problem {
  std::int64_t data_count() const { return data_outer * targets * data_inner; }
  std::int64_t update_count() const { return outer * positions * inner; }

  DType dtype;
  DType index_dtype;
  Reduction reduction;
  bool deterministic;

  std::int64_t data_outer;
  std::int64_t targets;
  std::int64_t data_inner;
  std::int64_t outer;
  std::int64_t positions;
  std::int64_t inner;
  std::int64_t position_stride;
  /// What no plan's workspace may exceed.
  std::int64_t workspace_limit;
  /// Never empty. Each has one entry unless `indices` is narrower than the data or oddly strided.
  std::vector<Axis> outer_axes;
  std::vector<Axis> inner_axes;
};

/// The indices at the shape of the updates, with a stride of 0 where they are broadcast.
TensorDesc expanded(TensorDesc indices, const Dims& shape);

std::size_t workspace_limit_of(const Tensors& tensors);

Problem problem_of(const Tensors& tensors, const Attributes& attributes);

}  // namespace scatter_elements_op
