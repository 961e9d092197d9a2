// Where a model's nodes find opwright's own operators: hosts register these, and `optimize` writes
// them.
#pragma once

namespace opwright {

/// In ONNX.
inline constexpr const char* kOwnDomain = "ai.opwright";
/// In TensorRT.
inline constexpr const char* kOwnNamespace = "opwright";

}  // namespace opwright
