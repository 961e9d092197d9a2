#pragma once

#include "hosts/onnxruntime/runtime.hpp"
#include "spec/spec.hpp"

namespace opwright::onnxruntime {

/// Tells the runtime those shapes of a node's outputs that are certain, or refuses the node.
void infer_node_shapes(const OpSpec& declared, OrtShapeInferContext* node);

}  // namespace opwright::onnxruntime
