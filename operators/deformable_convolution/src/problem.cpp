#include "problem.hpp"

namespace deformable_convolution_op {
namespace {

Strides strides_of(const TensorDesc& tensor) {
  const Dims& strides = tensor.strides;
  // The stride of an axis of one may be anything.
  return {strides[0], tensor.shape[1] > 1 ? strides[1] : 1, strides[2],
          tensor.shape[3] > 1 ? strides[3] : strides[2]};
}

}  // namespace

Problem problem_of(const Tensors& tensors, const Attributes& attributes) {
  const auto axis = [&](std::size_t i) {
    return Axis{.extent = static_cast<int>(tensors.x.shape[2 + i]),
                .outputs = static_cast<int>(tensors.output.shape[2 + i]),
                .taps = static_cast<int>(tensors.weight.shape[2 + i]),
                .stride = attributes.stride[1 - i],
                .padding = attributes.padding[1 - i],
                .dilation = attributes.dilation[1 - i]};
  };
  return {
      .dtype = tensors.x.dtype,
      .images = tensors.x.shape[0],
      .channels = static_cast<int>(tensors.x.shape[1]),
      .out_channels = static_cast<int>(tensors.output.shape[1]),
      .groups = attributes.group,
      .offset_groups = attributes.deformable_group,
      .rows = axis(0),
      .columns = axis(1),
      .x = strides_of(tensors.x),
      .offset = strides_of(tensors.offset),
      .mask = tensors.mask != nullptr ? strides_of(*tensors.mask) : Strides{},
      .weight = strides_of(tensors.weight),
      .output = strides_of(tensors.output),
  };
}

}  // namespace deformable_convolution_op
