// ONNX Runtime's C++ API, over functions that are found at run time.
#pragma once

#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

#include <array>
#include <utility>

#include "core/fail.hpp"
#include "opwright/tensor.hpp"

namespace opwright::onnxruntime {

/// That of ONNX Runtime 1.24, whichever headers we are built with. Later runtimes serve it too.
inline constexpr std::uint32_t kApiVersion = 24;
static_assert(ORT_API_VERSION >= kApiVersion, "opwright needs the headers of ONNX Runtime 1.24");

inline constexpr const char* kCudaProvider = "CUDAExecutionProvider";

/// Comes before any other use of the API.
inline void attach_to(const OrtApiBase& runtime) {
  static const OrtApiBase* const first = &runtime;
  if (&runtime != first) refuse("opwright already serves another ONNX Runtime in this process");
  static const OrtApi* const api = [&] {
    const OrtApi* found = runtime.GetApi(kApiVersion);
    Ort::InitApi(found);
    return found;
  }();
  if (api != nullptr) return;
  fail(ErrorKind::unavailable, "opwright needs ONNX Runtime 1.{} or later, but this is {}",
       kApiVersion, runtime.GetVersionString());
}

inline constexpr std::array<std::pair<DType, ONNXTensorElementDataType>, 10> kElementTypes = {{
    {DType::float32, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT},
    {DType::float16, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16},
    {DType::bfloat16, ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16},
    {DType::float64, ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE},
    {DType::int8, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8},
    {DType::int16, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16},
    {DType::int32, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32},
    {DType::int64, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64},
    {DType::uint8, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8},
    {DType::boolean, ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL},
}};

inline ONNXTensorElementDataType to_onnx(DType dtype) {
  for (const auto& [ours, theirs] : kElementTypes) {
    if (ours == dtype) return theirs;
  }
  refuse("ONNX has no type {}", to_string(dtype));
}

/// `name` is the tensor's, for the refusal of a type that opwright does not have.
inline DType from_onnx(ONNXTensorElementDataType type, std::string_view name) {
  for (const auto& [ours, theirs] : kElementTypes) {
    if (theirs == type) return ours;
  }
  refuse("'{}' has ONNX's element type {}, which opwright lacks", name, static_cast<int>(type));
}

inline TensorView view_of(Ort::ConstValue value, std::string_view name, Device device = {}) {
  const Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
  const TensorDesc desc(from_onnx(info.GetElementType(), name), Dims(info.GetShape()));
  return {value.GetTensorRawData(), desc, device};
}

}  // namespace opwright::onnxruntime
