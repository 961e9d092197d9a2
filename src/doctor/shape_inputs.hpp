// A node's last inputs may be shape inputs, whose values the operator reads to infer its shapes.
#pragma once

#include "doctor/catalogue.hpp"
#include "expr/evaluate.hpp"

namespace opwright::onnx {

/// Compares their types and lengths with the spec's. The node must have every input of the spec.
void check_shape_inputs(const OpSpec& spec, const Use& use, Findings& findings);

/// Adds the values that the model shows to `scope`, or refuses one that the spec does not allow.
void bind_shape_inputs(const OpSpec& spec, const Use& use, Scope& scope);

/// The node as a plugin's ports show it: the parser hands an IPluginV3 the shape inputs separately.
Use without_shape_inputs(Use use, tensorrt::Interface interface, Findings& findings);

/// Reports a plugin that is no IPluginV3 where the spec needs one, and a node that does not tell
/// the parser which inputs are the spec's shape inputs.
void check_plugin_v3(tensorrt::Interface interface, const OpSpec& spec, const Node& node,
                     Findings& findings);

/// For TensorRT, an optional input is left out with no "" in its place. This puts those in, so that
/// the shape inputs have their positions in the spec.
Use with_placeholders(const OpSpec& spec, Use use);

}  // namespace opwright::onnx
