#pragma once

#include "operators.hpp"

/// Computes one element of y. A kernel is not given a shape input: it reads the output's shape.
struct Nearest {
  explicit Nearest(const resize_op::Tensors& tensors)
      : x(tensors.x.as<float>()),
        y(tensors.y.as<float>()),
        height(tensors.x.shape[2]),
        width(tensors.x.shape[3]),
        new_height(tensors.y.shape[2]),
        new_width(tensors.y.shape[3]) {}

  OPWRIGHT_HOST_DEVICE void operator()(std::int64_t i) const {
    const std::int64_t column = i % new_width * width / new_width;
    const std::int64_t row = i / new_width % new_height * height / new_height;
    const std::int64_t plane = i / new_width / new_height;
    y[i] = x[(plane * height + row) * width + column];
  }

  const float* x;
  float* y;
  std::int64_t height, width, new_height, new_width;
};
