#pragma once

#include "hosts/onnxruntime/runtime.hpp"
#include "spec/spec.hpp"

namespace opwright::onnxruntime {

/// The runtime does not say which outputs a node has, and older ones abort if we name another.
enum class OptionalOutputs : std::uint8_t { left_unknown, inferred };

OptionalOutputs optional_outputs_in(const OrtApiBase& runtime);

/// Tells the runtime those shapes of a node's outputs that are certain, or refuses the node.
void infer_node_shapes(const OpSpec& spec, OrtShapeInferContext* node,
                       OptionalOutputs optional_outputs);

}  // namespace opwright::onnxruntime
