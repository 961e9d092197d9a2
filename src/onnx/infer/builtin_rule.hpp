// The outputs of opwright's own operators, which their specs give.
#pragma once

#include "onnx/infer/shape_rule.hpp"
#include "spec/spec.hpp"

namespace opwright::onnx {

/// The spec of the built-in operator that answers to the node's name and domain, or null.
const OpSpec* builtin_spec(const Node& node);

namespace rules {

/// The node must have a `builtin_spec`.
void builtin_operator(const Step& step);

}  // namespace rules
}  // namespace opwright::onnx
