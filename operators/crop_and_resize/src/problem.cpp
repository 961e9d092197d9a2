#include "problem.hpp"

namespace crop_and_resize_op {

Problem problem_of(const Tensors& tensors) {
  const TensorDesc& maps = tensors.feature_maps;
  const TensorDesc& crops = tensors.pfmap;
  const std::int64_t channels = maps.shape[1];
  const bool channels_last = !maps.is_linear() || !crops.is_linear();
  return {
      .dtype = maps.dtype,
      .images = maps.shape[0],
      .boxes = crops.shape[1],
      .channels = channels,
      .height = static_cast<int>(maps.shape[2]),
      .width = static_cast<int>(maps.shape[3]),
      .crop_height = static_cast<int>(crops.shape[3]),
      .crop_width = static_cast<int>(crops.shape[4]),
      .channels_last = channels_last,
      .pitch = channels_last ? crops.strides[4] : channels,
  };
}

}  // namespace crop_and_resize_op
