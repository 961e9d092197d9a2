#include "hosts/tensorrt/layer/port.hpp"

#include "core/fail.hpp"
#include "opwright/sdk/math.hpp"

namespace opwright::tensorrt {
namespace {

bool suits_type(Format format, DType dtype) {
  const auto is_among = [&](std::initializer_list<DType> dtypes) {
    return std::ranges::count(dtypes, dtype) > 0;
  };
  using enum DType;
  switch (format) {
    case Format::linear:
      return true;
    case Format::hwc:
      return is_among({float32, uint8});
    case Format::dhwc:
      return dtype == float32;
    case Format::hwc8:
    case Format::dhwc8:
    case Format::chw2:
      return is_among({float16, bfloat16});
    case Format::chw32:
      return is_among({float32, float16, int8});
    default:
      return is_among({float16, int8});
  }
}

std::size_t channel_axis_of(const Port& port, const FormatLayout& layout) {
  if (port.shape.size() < layout.channel_axis) {
    refuse("the format {} needs {} axes, but the tensor is {}", to_string(port.format),
           layout.channel_axis, to_string(port.shape));
  }
  return port.shape.size() - layout.channel_axis;
}

}  // namespace

const FormatLayout& layout_of(Format format) {
  const auto* found = std::ranges::find(kFormatLayouts, format, &FormatLayout::format);
  if (found == kFormatLayouts.end()) refuse("TensorRT has no format {}", to_string(format));
  return *found;
}

bool has_format(Format format, DType dtype, std::size_t rank) {
  return rank >= layout_of(format).channel_axis && suits_type(format, dtype);
}

TensorDesc desc_of(const Port& port) {
  TensorDesc desc(port.dtype, port.shape);
  desc.scale = port.scale;
  if (port.format == Format::linear) return desc;
  const FormatLayout& layout = layout_of(port.format);
  const std::size_t axis = channel_axis_of(port, layout);
  if (layout.is_channels_last) {
    desc.strides =
        channels_last_strides(port.shape, axis, round_up(port.shape[axis], layout.lanes));
    return desc;
  }
  Dims vectors = port.shape;
  vectors[axis] = ceil_div(vectors[axis], layout.lanes);
  desc.strides = linear_strides(vectors);
  for (std::int64_t& stride : desc.strides) stride *= layout.lanes;
  desc.lanes = static_cast<std::int16_t>(layout.lanes);
  desc.vector_axis = static_cast<std::int16_t>(axis);
  return desc;
}

std::size_t bytes_of(const Port& port) {
  Dims padded = port.shape;
  if (port.format != Format::linear) {
    const FormatLayout& layout = layout_of(port.format);
    std::int64_t& channels = padded[channel_axis_of(port, layout)];
    channels = round_up(channels, layout.lanes);
  }
  return TensorDesc(port.dtype, padded).storage_bytes();
}

std::string to_string(DType dtype, Format format) {
  return fmt::format("{}:{}", to_string(dtype), to_string(format));
}

}  // namespace opwright::tensorrt
