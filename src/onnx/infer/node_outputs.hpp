#pragma once

#include <vector>

#include "onnx/infer/tensor_facts.hpp"

namespace opwright::onnx {

/// What follows for a node's outputs, if the model is valid. Nothing does for an operator that it
/// has no rule for.
///
/// ONNX's own inference gives a new name to every extent that it computes, so it cannot show that
/// the two sides of a residual sum have one shape, which is what a fusion needs to know.
std::vector<TensorFacts> infer_outputs(const Node& node, const std::vector<TensorFacts>& inputs,
                                       const ModelFile& file);

}  // namespace opwright::onnx
