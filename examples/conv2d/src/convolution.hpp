// One output element, for the CPU and the GPU alike. It is written to be read, not to be fast.
#pragma once

#include "operators.hpp"

namespace conv2d_op {

struct Axis {
  std::int64_t input, output, kernel, stride, dilation, pad;
};

/// Plain numbers and pointers, so that a kernel can take it by value.
template <typename T>
struct Convolution {
  Convolution(const Tensors& tensors, const Attributes& attributes)
      : x(tensors.x.as<T>()),
        weight(tensors.weight.as<float>()),
        bias(tensors.bias != nullptr ? tensors.bias->as<float>() : nullptr),
        y(tensors.y.as<T>()),
        groups(attributes.group),
        filters(tensors.weight.shape[0]),
        depth(tensors.weight.shape[1]),
        rows(axis(tensors, attributes, 0)),
        columns(axis(tensors, attributes, 1)) {}

  static Axis axis(const Tensors& tensors, const Attributes& attributes, int i) {
    return {tensors.x.shape[2 + i], tensors.y.shape[2 + i],  tensors.weight.shape[2 + i],
            attributes.strides[i],  attributes.dilations[i], attributes.pads[i]};
  }

  OPWRIGHT_HOST_DEVICE void operator()(std::int64_t index) const {
    const std::int64_t left = index % columns.output * columns.stride - columns.pad;
    const std::int64_t top = index / columns.output % rows.output * rows.stride - rows.pad;
    const std::int64_t plane = index / columns.output / rows.output;
    const std::int64_t filter = plane % filters;
    const std::int64_t first_channel = plane / (filters / groups) * depth;

    float sum = bias != nullptr ? bias[filter] : 0;
    const float* tap = weight + filter * depth * rows.kernel * columns.kernel;
    for (std::int64_t channel = first_channel; channel < first_channel + depth; ++channel) {
      for (std::int64_t i = 0; i < rows.kernel; ++i) {
        for (std::int64_t j = 0; j < columns.kernel; ++j, ++tap) {
          const std::int64_t row = top + i * rows.dilation;
          const std::int64_t column = left + j * columns.dilation;
          if (row < 0 || row >= rows.input || column < 0 || column >= columns.input) continue;
          sum +=
              *tap * static_cast<float>(x[(channel * rows.input + row) * columns.input + column]);
        }
      }
    }
    y[index] = static_cast<T>(sum);
  }

  const T* x;
  const float* weight;
  const float* bias;
  T* y;
  std::int64_t groups, filters, depth;
  Axis rows, columns;
};

}  // namespace conv2d_op
