#pragma once

#include <string>
#include <vector>

#include "onnx/io/model_file.hpp"
#include "spec/spec.hpp"

namespace opwright::onnx {

struct Extraction {
  /// In the order that the model first uses them. Each has its nodes' `domain`.
  std::vector<OpSpec> specs;
  /// What the model does not show, or a spec cannot say, for the user to add.
  std::vector<std::string> notes;
};

/// A spec for each operator of a model that ONNX does not define, or else for each that `names`
/// picks by "Operator", "domain::Operator" or the name of a node. Refuses a name that picks
/// nothing, and a model with nothing to extract.
Extraction extract_specs(const ModelFile& file, const std::vector<std::string>& names = {});

}  // namespace opwright::onnx
