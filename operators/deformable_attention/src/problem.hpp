#pragma once

#include <cstdint>

#include <opwright/sdk/bilinear.hpp>

#include "instances.hpp"

namespace deformable_attention_op {

using namespace opwright;

struct Problem {
  /// Of one head of one query.
  constexpr int samples() const { return levels * points; }
  /// From one pixel of the value to the next.
  constexpr int pixel_stride() const { return heads * head_size; }
  std::int64_t output_count() const { return images * queries * pixel_stride(); }

  DType dtype;
  DType location_dtype;
  DType weight_dtype;
  bool has_wide_indices;
  std::int64_t images;
  int pixels;
  int queries;
  int heads;
  int head_size;
  int levels;
  int points;
};

Problem problem_of(const Tensors& tensors);

inline bool is_empty(const Tensors& tensors) { return tensors.output.element_count() == 0; }

/// A level that does not lie within the value has no pixels.
OPWRIGHT_HOST_DEVICE inline PixelGrid level_of(const Problem& problem, const Pointers& pointers,
                                               int level) {
  const auto read = [&](const void* from, int i) -> std::int64_t {
    if (problem.has_wide_indices) return static_cast<const std::int64_t*>(from)[i];
    return static_cast<const std::int32_t*>(from)[i];
  };
  const std::int64_t height = read(pointers.spatial_shapes, 2 * level);
  const std::int64_t width = read(pointers.spatial_shapes, 2 * level + 1);
  const std::int64_t start = read(pointers.level_start_index, level);
  // Coordinates are float32, which cannot tell more pixels apart.
  constexpr std::int64_t kLongestSide = 1 << 24;
  const bool is_valid = height > 0 && height <= kLongestSide && width > 0 &&
                        width <= kLongestSide && start >= 0 &&
                        start <= problem.pixels - height * width;
  if (!is_valid) return {0, 0};
  return {static_cast<int>(height), static_cast<int>(width), static_cast<int>(start)};
}

OPWRIGHT_HOST_DEVICE inline Footprint footprint_of(const PixelGrid& level, float x, float y,
                                                   float weight) {
  return footprint_at(level, unfused_product(y, static_cast<float>(level.height)) - 0.5F,
                      unfused_product(x, static_cast<float>(level.width)) - 0.5F, weight);
}

}  // namespace deformable_attention_op
