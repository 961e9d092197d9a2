#include "problem.hpp"

namespace roi_align_op {

Problem problem_of(const Tensors& tensors, const Attributes& attributes) {
  const TensorDesc& features = tensors.x;
  const bool channels_last = !features.is_linear() || !tensors.y.is_linear();
  return {
      .dtype = features.dtype,
      .box_dtype = tensors.rois.dtype,
      .has_wide_indices = tensors.batch_indices.dtype == DType::int64,
      .images = features.shape[0],
      .boxes = tensors.rois.shape[0],
      .channels = static_cast<int>(features.shape[1]),
      .height = static_cast<int>(features.shape[2]),
      .width = static_cast<int>(features.shape[3]),
      .bin_rows = attributes.output_height,
      .bin_columns = attributes.output_width,
      .sampling_ratio = attributes.sampling_ratio,
      .scale = attributes.spatial_scale,
      .is_half_pixel = attributes.coordinate_transformation_mode == 1,
      .takes_max = attributes.mode == 0,
      .channels_last = channels_last,
      .pitch = channels_last ? tensors.y.strides[3] : features.shape[1],
  };
}

}  // namespace roi_align_op
