#pragma once

#include "onnx/rewrite/optimize.hpp"

namespace opwright::onnx {

/// Gives a node of opwright's domain, new or old, the name and the attributes that `runtime` needs.
void prepare_own_node(Node& node, Runtime runtime);

}  // namespace opwright::onnx
