// Each adds to `spec` what holds for all the uses of one operator, and to `notes` what it cannot.
#pragma once

#include <vector>

#include "model/scope.hpp"
#include "spec/spec.hpp"

namespace opwright::onnx {

void extract_attributes(const std::vector<Use>& uses, OpSpec& spec, Names& notes);

/// After the attributes, whose names no extent may take.
void extract_tensors(const std::vector<Use>& uses, OpSpec& spec, Names& notes);

}  // namespace opwright::onnx
