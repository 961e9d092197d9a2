// A node's attributes, checked and with defaults filled in. The runtime shows them in one way to a
// kernel and in another to shape inference, and lists them to neither, so a stray one goes unseen.
#pragma once

#include "hosts/onnxruntime/runtime.hpp"
#include "spec/spec.hpp"

namespace opwright::onnxruntime {

Attributes attributes_of(const OpSpec& spec, Ort::ConstKernelInfo node);
Attributes attributes_of(const OpSpec& spec, const OrtShapeInferContext* node);

/// The values of a shape input, which the runtime keeps in host memory.
Attribute shape_input_of(const AttributeSpec& input, Ort::ConstValue value);

}  // namespace opwright::onnxruntime
