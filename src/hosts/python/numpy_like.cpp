#include "hosts/python/numpy_like.hpp"

#include <nanobind/ndarray.h>

#include "core/dlpack.hpp"
#include "core/fail.hpp"
#include "hosts/python/values.hpp"

namespace opwright::python {

TensorView NumPyLike::view(nb::handle array) const {
  nb::ndarray<nb::ro> exported;
  if (!nb::try_cast(glue_.attr("export")(array), exported, false))
    refuse("the type {} is not supported", nb::str(array.attr("dtype")).c_str());
  const nb::dlpack::dtype type = exported.dtype();
  return from_dlpack(DLTensor{
      .data = const_cast<void*>(exported.data()),
      .device = {static_cast<DLDeviceType>(exported.device_type()), exported.device_id()},
      .ndim = static_cast<std::int32_t>(exported.ndim()),
      .dtype = {type.code, type.bits, type.lanes},
      .shape = const_cast<std::int64_t*>(exported.shape_ptr()),
      .strides = const_cast<std::int64_t*>(exported.stride_ptr()),
  });
}

nb::object NumPyLike::empty(nb::handle /*neighbour*/, Device /*device*/,
                            const TensorDesc& desc) const {
  Dims byte_strides = desc.strides;
  for (std::int64_t& stride : byte_strides) stride *= size_of(desc.dtype);
  return glue_.attr("empty")(to_python(desc.shape), to_python(desc.dtype), to_python(byte_strides),
                             desc.storage_bytes());
}

std::shared_ptr<void> NumPyLike::scratch(nb::handle neighbour, Device device,
                                         const TensorDesc& desc) const {
  const auto array = std::make_shared<nb::object>(empty(neighbour, device, desc));
  return {array, view(*array).data};
}

Stream NumPyLike::current_stream(Device /*device*/) const {
  return reinterpret_cast<Stream>(nb::cast<std::uintptr_t>(glue_.attr("current_stream")()));
}

}  // namespace opwright::python
