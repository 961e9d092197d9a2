#include "problem.hpp"

namespace deformable_attention_op {

Problem problem_of(const Tensors& tensors) {
  const Dims& value = tensors.value.shape;
  const Dims& weights = tensors.attention_weights.shape;
  return {
      .dtype = tensors.value.dtype,
      .location_dtype = tensors.sampling_locations.dtype,
      .weight_dtype = tensors.attention_weights.dtype,
      .has_wide_indices = tensors.spatial_shapes.dtype == DType::int64,
      .images = value[0],
      .pixels = static_cast<int>(value[1]),
      .queries = static_cast<int>(weights[1]),
      .heads = static_cast<int>(value[2]),
      .head_size = static_cast<int>(value[3]),
      .levels = static_cast<int>(weights[3]),
      .points = static_cast<int>(weights[4]),
  };
}

}  // namespace deformable_attention_op
