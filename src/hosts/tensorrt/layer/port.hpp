// Tensors as TensorRT describes them, and how its formats lie in memory.
#pragma once

#include <array>
#include <span>
#include <string>

#include "opwright/tensor.hpp"
#include "spec/spec.hpp"

namespace opwright::tensorrt {

/// One input or output of a layer.
struct Port {
  DType dtype = DType::float32;
  Format format = Format::linear;
  /// While an engine is built, -1 stands for an extent that varies.
  Dims shape;
  /// Only of int8.
  float scale = 1;

  bool operator==(const Port&) const = default;
};

/// A layer's inputs, and then its outputs.
using Ports = std::span<const Port>;

inline constexpr std::array kTensorTypes = {DType::float32, DType::float16, DType::bfloat16,
                                            DType::int8,    DType::int32,   DType::int64,
                                            DType::uint8,   DType::boolean, DType::float8_e4m3fn};

struct FormatLayout {
  Format format;
  /// The channels are padded to a multiple of this.
  int lanes;
  /// Counted from the end, where the last axis is 1.
  std::size_t channel_axis;
  /// Whether all of a pixel's channels are together, and not just one vector of them.
  bool is_channels_last;
};

inline constexpr std::array<FormatLayout, 11> kFormatLayouts = {{
    {Format::linear, 1, 0, false},
    {Format::hwc, 1, 3, true},
    {Format::hwc8, 8, 3, true},
    {Format::hwc16, 16, 3, true},
    {Format::dhwc, 1, 4, true},
    {Format::dhwc8, 8, 4, true},
    {Format::chw2, 2, 3, false},
    {Format::chw4, 4, 3, false},
    {Format::chw16, 16, 3, false},
    {Format::chw32, 32, 3, false},
    {Format::cdhw32, 32, 4, false},
}};

const FormatLayout& layout_of(Format format);

/// Whether TensorRT has `format` for such a tensor.
bool has_format(Format format, DType dtype, std::size_t rank);

/// What a kernel is shown.
TensorDesc desc_of(const Port& port);

/// With all of its padding.
std::size_t bytes_of(const Port& port);

/// As "float16:hwc8".
std::string to_string(DType dtype, Format format);

}  // namespace opwright::tensorrt
