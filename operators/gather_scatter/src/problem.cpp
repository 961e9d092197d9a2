#include "problem.hpp"

#include <opwright/sdk/workspace.hpp>

namespace gather_scatter_op {
namespace {

Rows rows_of(const TensorDesc& tensor, std::int32_t wraps) {
  const auto count = static_cast<int>(tensor.shape[0]);
  return {count, wraps == 1 ? -count : 0};
}

int row_size(const TensorDesc& tensor) {
  return static_cast<int>(product(std::span(tensor.shape).subspan(1)));
}

}  // namespace

std::size_t workspace_limit_of(const Tensors& tensors) {
  const std::size_t weight_bytes = tensors.weights ? tensors.weights->storage_bytes() : 0;
  return 2 * weight_bytes +
         workspace_limit(tensors.data, tensors.x, tensors.sources, tensors.targets, tensors.output);
}

Problem problem_of(const Tensors& tensors, const Attributes& attributes) {
  return {
      .dtype = tensors.x.dtype,
      .has_wide_indices = tensors.sources.dtype == DType::int64,
      .reduction = reduction_named(attributes.reduction),
      .includes_self = attributes.include_self == 1,
      .deterministic = attributes.deterministic == 1,
      .has_whole_data = tensors.data.rank() == tensors.x.rank(),
      .sources = rows_of(tensors.x, attributes.wrap_sources),
      .targets = rows_of(tensors.data, attributes.wrap_targets),
      .edges = static_cast<int>(tensors.sources.shape[0]),
      .width = row_size(tensors.x),
      .heads = tensors.weights ? row_size(*tensors.weights) : 0,
      .workspace_limit = static_cast<std::int64_t>(workspace_limit_of(tensors)),
  };
}

}  // namespace gather_scatter_op
