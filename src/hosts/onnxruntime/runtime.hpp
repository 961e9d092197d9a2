// ONNX Runtime's C++ API, over functions that are found at run time.
#pragma once

#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "opwright/tensor.hpp"
#include "spec/types.hpp"

namespace opwright::onnxruntime {

/// That of ONNX Runtime 1.24, whichever headers we are built with. Later runtimes serve it too.
inline constexpr std::uint32_t kApiVersion = 24;
static_assert(ORT_API_VERSION >= kApiVersion, "opwright needs the headers of ONNX Runtime 1.24");

inline constexpr const char* kCudaProvider = "CUDAExecutionProvider";

/// The runtime that this library serves.
inline const OrtApiBase* attached_runtime = nullptr;

/// 24 for ONNX Runtime 1.24.
inline std::int64_t runtime_minor() {
  return parse_int(split(attached_runtime->GetVersionString(), '.').at(1)).value_or(0);
}

/// Comes before any other use of the API.
inline void attach_to(const OrtApiBase& runtime) {
  static const OrtApiBase* const first = attached_runtime = &runtime;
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

inline ONNXTensorElementDataType to_onnx(DType dtype) {
  return static_cast<ONNXTensorElementDataType>(onnx_type_code(dtype));
}

/// `name` is the tensor's, for the refusal of a type that opwright does not have.
inline DType from_onnx(ONNXTensorElementDataType type, std::string_view name) {
  for (std::size_t i = 0; i < dtype_names().size(); ++i) {
    if (to_onnx(static_cast<DType>(i)) == type) return static_cast<DType>(i);
  }
  refuse("'{}' has ONNX's element type {}, which opwright lacks", name, static_cast<int>(type));
}

inline TensorView view_of(Ort::ConstValue value, std::string_view name, Device device = {}) {
  const Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
  const TensorDesc desc(from_onnx(info.GetElementType(), name), Dims(info.GetShape()));
  return {value.GetTensorRawData(), desc, device};
}

}  // namespace opwright::onnxruntime
