#pragma once

#include <cstdint>

#include <opwright/sdk/math.hpp>
#include <opwright/sdk/reduction.hpp>

#include "instances.hpp"

namespace gather_scatter_op {

using namespace opwright;

/// The rows that one list of indices may name.
struct Rows {
  /// Negative if there is no such row.
  OPWRIGHT_HOST_DEVICE int find(std::int64_t index) const {
    if (index < lowest_index || index >= count) return -1;
    return static_cast<int>(index < 0 ? index + count : index);
  }

  int count;
  /// Below 0 if an index may count from the end.
  int lowest_index;
};

/// x is (sources, width), the output is (targets, width), and the weights are (edges, heads).
struct Problem {
  std::int64_t element_bytes() const { return static_cast<std::int64_t>(size_of(dtype)); }
  std::int64_t row_bytes() const { return width * element_bytes(); }
  /// How many neighbouring columns have each weight.
  int head_size() const { return heads > 1 ? width / heads : width; }

  DType dtype;
  bool has_wide_indices;
  Reduction reduction;
  bool includes_self;
  bool deterministic;
  /// Or else `data` has one value for each row.
  bool has_whole_data;

  Rows sources;
  Rows targets;
  int edges;
  int width;
  /// 0 if there are no weights.
  int heads;
  /// What no plan that is left to itself takes more workspace than.
  std::int64_t workspace_limit;
};

std::size_t workspace_limit_of(const Tensors& tensors);

Problem problem_of(const Tensors& tensors, const Attributes& attributes);

}  // namespace gather_scatter_op
