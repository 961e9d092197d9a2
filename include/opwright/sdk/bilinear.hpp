// Bilinear sampling of an image that is surrounded by zeros. CPU and CUDA kernels that share this
// agree to the bit on where a sample lies.
#pragma once

#include <cmath>

#include "opwright/host_device.hpp"

namespace opwright {

/// A product that is rounded before it is used. nvcc would fuse a plain one into the next sum.
/// Host code must be built with -ffp-contract=off.
OPWRIGHT_HOST_DEVICE inline float unfused_product(float a, float b) {
#ifdef __CUDA_ARCH__
  return __fmul_rn(a, b);
#else
  return a * b;
#endif
}

/// An image whose pixel (y, x) has the index `origin + (y * width + x) * step`, which fits an int.
/// With a height of 0 it is empty.
struct alignas(16) PixelGrid {
  int height;
  int width;
  int origin = 0;
  int step = 1;
};

/// The four pixels that a sample mixes, row by row.
struct Footprint {
  struct alignas(16) Indices {
    /// A sample outside the image is 0, whatever the weights and the pixels are.
    OPWRIGHT_HOST_DEVICE bool is_inside() const { return of[0] >= 0; }

    int of[4] = {-1, 0, 0, 0};
  };
  struct alignas(16) Weights {
    float of[4] = {};
  };

  Indices indices;
  Weights weights;
};

namespace detail {

// At the border, where one neighbour is missing, the other is taken twice at half its weight. So
// no corner needs a test, and no infinite pixel is multiplied by a weight that stands for a gap.
struct AxisNeighbours {
  OPWRIGHT_HOST_DEVICE AxisNeighbours(float position, int extent) {
    const float before = floorf(position);
    const float past = position - before;
    low = static_cast<int>(before);
    high = low + 1;
    low_weight = 1 - past;
    high_weight = past;
    if (low < 0) {
      low = 0;
      low_weight = high_weight = past / 2;
    } else if (high == extent) {
      high = low;
      low_weight = high_weight = (1 - past) / 2;
    }
  }

  int low;
  int high;
  float low_weight;
  float high_weight;
};

}  // namespace detail

/// Pixels lie at whole coordinates, and NaN is outside the image. The weights include `scale`.
OPWRIGHT_HOST_DEVICE inline Footprint footprint_at(const PixelGrid& grid, float y, float x,
                                                   float scale) {
  const bool is_near =
      y > -1 && y < static_cast<float>(grid.height) && x > -1 && x < static_cast<float>(grid.width);
  if (!is_near || grid.height == 0) return {};
  const detail::AxisNeighbours rows(y, grid.height);
  const detail::AxisNeighbours columns(x, grid.width);
  const auto index = [&](int row, int column) {
    return grid.origin + (row * grid.width + column) * grid.step;
  };
  const float upper = rows.low_weight * scale;
  const float lower = rows.high_weight * scale;
  return {{{index(rows.low, columns.low), index(rows.low, columns.high),
            index(rows.high, columns.low), index(rows.high, columns.high)}},
          {{upper * columns.low_weight, upper * columns.high_weight, lower * columns.low_weight,
            lower * columns.high_weight}}};
}

}  // namespace opwright
