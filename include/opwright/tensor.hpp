#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "opwright/device.hpp"
#include "opwright/dims.hpp"
#include "opwright/dtype.hpp"

namespace opwright {

/// Row-major strides.
Dims linear_strides(const Dims& shape);

/// Row-major strides, but with `channel_axis` innermost and padded to `pitch` if that is larger.
Dims channels_last_strides(const Dims& shape, std::size_t channel_axis = 1, std::int64_t pitch = 0);

/// All that a plan needs to know of a tensor. Strides count elements and are not negative.
struct TensorDesc {
  TensorDesc() = default;
  TensorDesc(DType dtype, Dims shape, Dims strides)
      : dtype(dtype), shape(std::move(shape)), strides(std::move(strides)) {}
  TensorDesc(DType dtype, const Dims& shape) : TensorDesc(dtype, shape, linear_strides(shape)) {}

  std::size_t rank() const { return shape.size(); }
  std::int64_t element_count() const { return product(shape); }
  /// From the first element to the end of the last.
  std::size_t storage_bytes() const;
  /// Whether `other` addresses the same elements. The stride of an axis of one does not matter.
  bool has_strides(const Dims& other) const;
  bool is_linear() const { return has_strides(linear_strides(shape)); }
  /// The offset, in elements, of the element that row-major order counts as `index`.
  std::int64_t offset_of(std::int64_t index) const;

  friend bool operator==(const TensorDesc&, const TensorDesc&) = default;

  DType dtype = DType::float32;
  Dims shape;
  Dims strides;

  // Only TensorRT sets the rest.

  /// In a format such as CHW4, this many neighbours along `vector_axis` are stored together, and
  /// that axis's stride leads from one such vector to the next.
  std::int16_t lanes = 1;
  std::int16_t vector_axis = 0;
  /// An int8 element stands for this multiple of itself.
  float scale = 1;
};

/// As "2x64x320:float16".
std::string to_string(const TensorDesc& desc);

/// Borrowed memory. As in DLPack there is no const view: a kernel never writes to its inputs.
struct TensorView : TensorDesc {
  TensorView() = default;
  TensorView(const void* data, TensorDesc desc, Device device = {})
      : TensorDesc(std::move(desc)), data(const_cast<void*>(data)), device(device) {}
  template <typename T>
  TensorView(const T* data, const Dims& shape, Device device = {})
      : TensorView(data, TensorDesc(dtype_of<T>, shape), device) {}

  template <typename T>
  T* as() const {
    return static_cast<T*>(data);
  }

  void* data = nullptr;
  Device device;
};

/// A view that owns its memory, which starts uninitialised.
class Tensor : public TensorView {
 public:
  Tensor() = default;
  explicit Tensor(TensorDesc desc, Device device = {});

 private:
  Buffer buffer_;
};

/// Tensors in the spec's order. An optional one that the call left out is ignored, if it is there.
using Views = std::span<const TensorView>;

std::vector<TensorView> views_of(const std::vector<Tensor>& tensors);

/// A copy with the same strides. Waits for the devices involved.
Tensor copy_to(Device device, const TensorView& source);

}  // namespace opwright
