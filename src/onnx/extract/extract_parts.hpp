// Each adds to `spec` what holds for all the uses of one operator, and to `notes` what it cannot.
#pragma once

#include <vector>

#include "onnx/infer/graph_facts.hpp"
#include "spec/spec.hpp"

namespace opwright::onnx {

/// In `uses`, it makes a tensor of each flat list that has its `NAME_shape` beside it.
void extract_attributes(std::vector<Use>& uses, OpSpec& spec, Names& notes);

/// Takes the shape inputs off each of `uses`.
void extract_shape_inputs(std::vector<Use>& uses, OpSpec& spec, Names& notes);

/// After the attributes and the shape inputs, whose names no extent may take.
void extract_tensors(const std::vector<Use>& uses, OpSpec& spec, Names& notes);

}  // namespace opwright::onnx
