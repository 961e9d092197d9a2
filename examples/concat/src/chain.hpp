#pragma once

#include <cmath>

#include "operators.hpp"

namespace chain_op {

/// Computes one element of y, whose type is T.
template <typename T>
struct Chain {
  Chain(const Tensors& tensors, const Attributes& attributes)
      : x(tensors.x.as<float>()), y(tensors.y.as<T>()) {
    for (const std::string& step : attributes.steps) initials[length++] = step.front();
  }

  OPWRIGHT_HOST_DEVICE void operator()(std::int64_t i) const {
    float value = x[i];
    for (int step = 0; step < length; ++step) {
      if (initials[step] == 'a') value = fabsf(value);
      if (initials[step] == 'n') value = -value;
      if (initials[step] == 'r') value = value < 0 ? 0 : value;
      if (initials[step] == 't') value = tanhf(value);
    }
    y[i] = static_cast<T>(value);
  }

  const float* x;
  T* y;
  /// A GPU cannot read a std::string, and the steps' first letters tell them apart.
  char initials[8] = {};
  int length = 0;
};

}  // namespace chain_op
