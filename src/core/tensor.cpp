#include "opwright/tensor.hpp"

#include "core/fail.hpp"

namespace opwright {
namespace {

std::int64_t lanes_along(const TensorDesc& desc, std::size_t axis) {
  return std::cmp_equal(axis, desc.vector_axis) ? desc.lanes : 1;
}

}  // namespace

Dims linear_strides(const Dims& shape) {
  return shape.empty() ? shape : channels_last_strides(shape, shape.size() - 1);
}

Dims channels_last_strides(const Dims& shape, std::size_t channel_axis, std::int64_t pitch) {
  if (channel_axis >= shape.size()) return linear_strides(shape);
  Dims strides = shape;
  strides[channel_axis] = 1;
  std::int64_t stride = std::max({shape[channel_axis], pitch, std::int64_t{1}});
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (axis == channel_axis) continue;
    strides[axis] = stride;
    if (__builtin_mul_overflow(stride, std::max<std::int64_t>(shape[axis], 1), &stride)) {
      refuse("the shape {} has too many elements", to_string(shape));
    }
  }
  return strides;
}

std::size_t TensorDesc::storage_bytes() const {
  if (element_count() == 0) return 0;
  std::int64_t elements = 1;
  for (std::size_t axis = 0; axis < rank(); ++axis) {
    const std::int64_t last = shape[axis] - 1;
    const std::int64_t width = lanes_along(*this, axis);
    const std::int64_t reach = product(Dims{last / width, strides[axis]}) + last % width;
    if (__builtin_add_overflow(elements, reach, &elements)) {
      refuse("the tensor {} is too large", to_string(*this));
    }
  }
  return product(Dims{elements, static_cast<std::int64_t>(size_of(dtype))});
}

bool TensorDesc::has_strides(const Dims& other) const {
  if (other.size() != rank()) return false;
  for (std::size_t axis = 0; axis < rank(); ++axis) {
    if (shape[axis] != 1 && strides[axis] != other[axis]) return element_count() == 0;
  }
  return true;
}

std::int64_t TensorDesc::offset_of(std::int64_t index) const {
  std::int64_t offset = 0;
  for (std::size_t axis = rank(); axis-- > 0;) {
    const std::int64_t position = index % shape[axis];
    const std::int64_t width = lanes_along(*this, axis);
    offset +=
        width == 1 ? position * strides[axis] : position / width * strides[axis] + position % width;
    index /= shape[axis];
  }
  return offset;
}

std::string to_string(const TensorDesc& desc) {
  return fmt::format("{}:{}", to_string(desc.shape), to_string(desc.dtype));
}

Tensor::Tensor(TensorDesc desc, Device device)
    : TensorView(nullptr, std::move(desc), device), buffer_(device, storage_bytes()) {
  data = buffer_.data();
}

std::vector<TensorView> views_of(const std::vector<Tensor>& tensors) {
  return {tensors.begin(), tensors.end()};
}

Tensor copy_to(Device device, const TensorView& source) {
  Tensor copy(source, device);
  copy_bytes(copy.data, device, source.data, source.device, source.storage_bytes());
  return copy;
}

}  // namespace opwright
