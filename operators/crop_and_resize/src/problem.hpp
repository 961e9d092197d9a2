#pragma once

#include <cstdint>

#include "instances.hpp"

namespace crop_and_resize_op {

using namespace opwright;

struct Problem {
  constexpr std::int64_t crop_pixels() const { return std::int64_t{crop_height} * crop_width; }
  constexpr std::int64_t image_pixels() const { return std::int64_t{height} * width; }
  std::int64_t output_count() const { return images * boxes * channels * crop_pixels(); }

  DType dtype;
  std::int64_t images;
  std::int64_t boxes;  ///< In each image.
  std::int64_t channels;
  int height;
  int width;
  int crop_height;
  int crop_width;
  /// Of the feature maps and the crops alike, whose pixels are then `pitch` elements apart.
  bool channels_last;
  std::int64_t pitch;
};

Problem problem_of(const Tensors& tensors);

inline bool is_empty(const Tensors& tensors) { return tensors.pfmap.element_count() == 0; }

/// The candidates of either device: the default, and each of its two designs.
std::vector<Tunables> strategies();

}  // namespace crop_and_resize_op
