// What both devices share: the weights, and the plain way to multiply by them.
#pragma once

#include <opwright/sdk/tunables.hpp>

#include "instances.hpp"

namespace linear_op {

/// Uploads the weights. This waits for the device, so it belongs in an instance's constructor.
inline opwright::Tensor weights_on(opwright::Device device, const Attributes& attributes) {
  return opwright::copy_to(device, {attributes.weights.values.data(), attributes.weights.shape});
}

/// y (rows, columns) = x (rows, depth) times the transpose of weights (columns, depth).
struct Product {
  Product(const Tensors& tensors, const opwright::Tensor& matrix)
      : weights(matrix.as<float>()),
        columns(static_cast<int>(matrix.shape[0])),
        depth(static_cast<int>(matrix.shape[1])),
        rows(static_cast<int>(tensors.x.element_count() / depth)) {}

  std::int64_t output_count() const { return std::int64_t{rows} * columns; }

  const float* weights;
  int columns;
  int depth;
  int rows;
};

/// Computes one element of y.
struct Dot {
  OPWRIGHT_HOST_DEVICE void operator()(std::int64_t i) const {
    const float* row = static_cast<const float*>(pointers.x) + i / product.columns * product.depth;
    const float* column = product.weights + i % product.columns * product.depth;
    float sum = 0;
    for (int k = 0; k < product.depth; ++k) sum += row[k] * column[k];
    static_cast<float*>(pointers.y)[i] = sum;
  }

  Product product;
  Pointers pointers;
};

}  // namespace linear_op
