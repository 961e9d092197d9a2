#include "problem.hpp"

#include <opwright/sdk/workspace.hpp>

namespace scatter_elements_op {
namespace {

std::vector<Axis> merge_axes(const TensorDesc& data, const TensorDesc& indices, std::size_t begin,
                             std::size_t end, std::int64_t unit_stride) {
  const Dims data_strides = linear_strides(data.shape);
  std::vector<Axis> axes;
  for (std::size_t axis = begin; axis < end; ++axis) {
    const Axis next{indices.shape[axis], data_strides[axis], indices.strides[axis]};
    if (next.extent == 1) continue;
    if (!axes.empty() && axes.back().data_stride == next.extent * next.data_stride &&
        axes.back().index_stride == next.extent * next.index_stride) {
      axes.back() = {axes.back().extent * next.extent, next.data_stride, next.index_stride};
    } else {
      axes.push_back(next);
    }
  }
  if (axes.empty()) axes.push_back({1, unit_stride, 0});
  return axes;
}

}  // namespace

TensorDesc expanded(TensorDesc indices, const Dims& shape) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (indices.shape[axis] != shape[axis]) indices.strides[axis] = 0;
  }
  indices.shape = shape;
  return indices;
}

std::size_t workspace_limit_of(const Tensors& tensors) {
  return workspace_limit(tensors.data, tensors.indices, tensors.updates, tensors.output);
}

Problem problem_of(const Tensors& tensors, const Attributes& attributes) {
  const TensorDesc& data = tensors.data;
  const TensorDesc indices = expanded(tensors.indices, tensors.updates.shape);
  const std::size_t rank = data.rank();
  const std::size_t axis = (attributes.axis + rank) % rank;
  const auto before = [&](const Dims& shape) { return product(std::span(shape).first(axis)); };
  const auto after = [&](const Dims& shape) { return product(std::span(shape).subspan(axis + 1)); };
  return {
      .dtype = data.dtype,
      .index_dtype = indices.dtype,
      .reduction = reduction_named(attributes.reduction),
      .deterministic = attributes.deterministic == 1,
      .data_outer = before(data.shape),
      .targets = data.shape[axis],
      .data_inner = after(data.shape),
      .outer = before(indices.shape),
      .positions = indices.shape[axis],
      .inner = after(indices.shape),
      .position_stride = indices.strides[axis],
      .workspace_limit = static_cast<std::int64_t>(workspace_limit_of(tensors)),
      .outer_axes = merge_axes(data, indices, 0, axis, data.shape[axis] * after(data.shape)),
      .inner_axes = merge_axes(data, indices, axis + 1, rank, 1),
  };
}

}  // namespace scatter_elements_op
