#include "problem.hpp"

namespace group_norm_op {
namespace {

Skip skip_of(const Tensors& tensors) {
  if (tensors.skip == nullptr) return Skip::none;
  const TensorDesc& skip = *tensors.skip;
  if (skip.shape == tensors.x.shape && skip.has_strides(tensors.x.strides)) return Skip::full;
  // TensorRT pads a dynamic skip as it does X, even if the skip turns out to be one pixel.
  if (!skip.is_linear())
    throw Error(ErrorKind::refused, "a skip with one value for each channel cannot be padded");
  return Skip::per_channel;
}

// The distance between neighbouring pixels, which only an axis of more than one can show.
std::int64_t pitch_of(const TensorDesc& x, std::size_t channel_axis) {
  for (std::size_t axis = x.rank(); axis-- > 0;) {
    if (axis != channel_axis && x.shape[axis] > 1) return x.strides[axis];
  }
  return x.shape[channel_axis];
}

}  // namespace

Problem problem_of(const Tensors& tensors, const Attributes& attributes) {
  const TensorDesc& x = tensors.x;
  const std::size_t channel_axis = attributes.channels_last == 1 ? x.rank() - 1 : 1;
  const std::int64_t channels = x.shape[channel_axis];
  const std::int64_t pixels =
      product(std::span(x.shape).subspan(channel_axis == 1 ? 2 : 1, x.rank() - 2));
  // With one pixel or one channel the layouts coincide: take the one with the longer rows.
  const bool channels_last = !x.is_linear() || pixels == 1 || (channel_axis != 1 && channels > 1);
  return {
      .dtype = x.dtype,
      .gamma_dtype = tensors.gamma != nullptr ? tensors.gamma->dtype : DType::float32,
      .beta_dtype = tensors.beta != nullptr ? tensors.beta->dtype : DType::float32,
      .samples = x.shape[0],
      .channels = channels,
      .pixels = pixels,
      .groups = attributes.groups,
      .pitch = x.is_linear() ? channels : pitch_of(x, channel_axis),
      .channels_last = channels_last,
      .epsilon = attributes.epsilon,
      .silu = attributes.activation == 1,
      .skip = skip_of(tensors),
      .has_bias = tensors.bias != nullptr,
      .has_sum = tensors.sum != nullptr,
  };
}

}  // namespace group_norm_op
