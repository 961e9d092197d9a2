#pragma once

#include <cstdint>

#include <opwright/sdk/bilinear.hpp>

#include "instances.hpp"

namespace deformable_convolution_op {

using namespace opwright;

/// Of a tensor of four axes. For the weights, `whole` leads to the next output channel.
struct Strides {
  constexpr std::int64_t of(std::int64_t outer, std::int64_t y, std::int64_t x) const {
    return outer * whole + y * row + x * column;
  }

  std::int64_t whole;
  std::int64_t channel;
  std::int64_t row;
  std::int64_t column;
};

struct Axis {
  /// Where a tap lies before its offset moves it.
  constexpr float position(int output, int tap) const {
    return static_cast<float>(output * stride - padding + tap * dilation);
  }

  int extent;
  int outputs;
  int taps;
  int stride;
  int padding;
  int dilation;
};

struct Problem {
  constexpr int taps() const { return rows.taps * columns.taps; }
  constexpr int image_pixels() const { return rows.extent * columns.extent; }
  constexpr int output_pixels() const { return rows.outputs * columns.outputs; }
  /// The output pixels of all images.
  constexpr std::int64_t sites() const { return images * output_pixels(); }
  constexpr int group_channels() const { return channels / groups; }
  constexpr int group_outputs() const { return out_channels / groups; }
  /// How many channels share an offset.
  constexpr int offset_channels() const { return channels / offset_groups; }

  DType dtype;
  std::int64_t images;
  int channels;
  int out_channels;
  int groups;
  int offset_groups;
  Axis rows;
  Axis columns;
  /// In `x` and `output`, the stride of a column also leads from one row's end to the next row.
  Strides x;
  Strides offset;
  Strides mask;
  Strides weight;
  Strides output;
};

Problem problem_of(const Tensors& tensors, const Attributes& attributes);

inline bool is_empty(const Tensors& tensors) { return tensors.output.element_count() == 0; }

/// An output pixel.
struct Site {
  std::int64_t image;
  int row;
  int column;
};

/// One tap of one deformable group.
struct Tap {
  /// Its channel of the mask, which is half that of its offsets.
  constexpr int channel(const Problem& problem) const {
    return (offset_group * problem.rows.taps + row) * problem.columns.taps + column;
  }

  int offset_group;
  int row;
  int column;
};

}  // namespace deformable_convolution_op
