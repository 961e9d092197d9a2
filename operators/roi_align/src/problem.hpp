#pragma once

#include <cstdint>
#include <vector>

#include "instances.hpp"

namespace roi_align_op {

using namespace opwright;

struct Problem {
  constexpr int bins() const { return bin_rows * bin_columns; }
  constexpr std::int64_t image_pixels() const { return std::int64_t{height} * width; }
  std::int64_t output_count() const { return boxes * channels * bins(); }

  DType dtype;
  DType box_dtype;
  bool has_wide_indices;
  std::int64_t images;
  std::int64_t boxes;
  int channels;
  int height;
  int width;
  int bin_rows;
  int bin_columns;
  int sampling_ratio;
  float scale;
  bool is_half_pixel;
  bool takes_max;
  /// Of the features and the output alike, whose pixels are then `pitch` elements apart.
  bool channels_last;
  std::int64_t pitch;
};

Problem problem_of(const Tensors& tensors, const Attributes& attributes);

inline bool is_empty(const Tensors& tensors) { return tensors.y.element_count() == 0; }

/// The candidates of either device: the default, and each of its two designs.
std::vector<Tunables> strategies();

/// How far apart neighbouring elements of the features or the output are.
struct Strides {
  /// Of an image or a box.
  std::int64_t whole;
  std::int64_t channel;
  std::int64_t pixel;
};

inline Strides channels_last_strides_of(std::int64_t pixels, std::int64_t pitch) {
  return {pixels * pitch, 1, pitch};
}

/// For the features or the output, whichever has that many pixels.
inline Strides strides_of(const Problem& problem, std::int64_t pixels) {
  if (problem.channels_last) return channels_last_strides_of(pixels, problem.pitch);
  return {problem.channels * pixels, pixels, 1};
}

}  // namespace roi_align_op
