#pragma once

struct OrtApiBase;

namespace opwright::onnxruntime {

/// The one at $OPWRIGHT_ONNXRUNTIME, or else beside opwright, or else the system's. It is never
/// unloaded.
const OrtApiBase& load_runtime();

}  // namespace opwright::onnxruntime
