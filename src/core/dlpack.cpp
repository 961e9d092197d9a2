#include "core/dlpack.hpp"

#include <algorithm>
#include <array>

#include "core/fail.hpp"

namespace opwright {
namespace {

struct TypeCode {
  DType dtype;
  DLDataTypeCode code;
  std::uint8_t bits;
};
constexpr std::array<TypeCode, 15> kTypeCodes = {{
    {DType::float32, kDLFloat, 32},
    {DType::float16, kDLFloat, 16},
    {DType::bfloat16, kDLBfloat, 16},
    {DType::float64, kDLFloat, 64},
    {DType::int8, kDLInt, 8},
    {DType::int16, kDLInt, 16},
    {DType::int32, kDLInt, 32},
    {DType::int64, kDLInt, 64},
    {DType::uint8, kDLUInt, 8},
    {DType::boolean, kDLBool, 8},
    {DType::uint16, kDLUInt, 16},
    {DType::uint32, kDLUInt, 32},
    {DType::uint64, kDLUInt, 64},
    {DType::float8_e4m3fn, kDLFloat8_e4m3fn, 8},
    {DType::float8_e5m2, kDLFloat8_e5m2, 8},
}};

DType dtype_from(DLDataType type) {
  for (const TypeCode& known : kTypeCodes) {
    if (type.code == known.code && type.bits == known.bits && type.lanes == 1) return known.dtype;
  }
  refuse("the DLPack type with code {}, {} bits and {} lanes is not supported", type.code,
         type.bits, type.lanes);
}

}  // namespace

Device from_dlpack(DLDevice device) {
  const DLDeviceType type = device.device_type;
  if (type == kDLCPU || type == kDLCUDAHost) return Device::cpu();
  if (type == kDLCUDA || type == kDLCUDAManaged) return Device::cuda(device.device_id);
  fail(ErrorKind::unavailable, "DLPack's device type {} is neither the CPU nor CUDA",
       static_cast<int>(type));
}

TensorView from_dlpack(const DLTensor& tensor) {
  if (tensor.ndim < 0) refuse("a tensor cannot have {} axes", tensor.ndim);
  if (tensor.ndim > 0 && tensor.shape == nullptr) refuse("the shape of a tensor is null");
  const auto dims_at = [&](const std::int64_t* values) {
    return Dims(std::span(values, tensor.ndim));
  };
  TensorView view;
  view.dtype = dtype_from(tensor.dtype);
  view.shape = dims_at(tensor.shape);
  view.strides = tensor.strides != nullptr ? dims_at(tensor.strides) : linear_strides(view.shape);
  view.device = from_dlpack(tensor.device);
  if (tensor.data != nullptr) view.data = static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
  return view;
}

DLDevice to_dlpack(Device device) { return {device.is_cuda() ? kDLCUDA : kDLCPU, device.index}; }

DLTensor to_dlpack(const TensorDesc& desc, Device device) {
  const TypeCode& type = *std::ranges::find(kTypeCodes, desc.dtype, &TypeCode::dtype);
  return {
      .device = to_dlpack(device),
      .ndim = static_cast<std::int32_t>(desc.rank()),
      .dtype = {static_cast<std::uint8_t>(type.code), type.bits, 1},
      .shape = const_cast<std::int64_t*>(desc.shape.data()),
      .strides = const_cast<std::int64_t*>(desc.strides.data()),
  };
}

}  // namespace opwright
