#pragma once

#include "onnx/rewrite/graph_editor.hpp"

namespace opwright::onnx {

struct ActivationMatch {
  /// As FusedGroupNorm names it.
  std::string name = "none";
  float negative_slope = 0;
  /// The one that gives the result is last.
  std::vector<const Node*> nodes;
};

/// The activation that alone reads `name`, if there is one.
ActivationMatch activation_of(const GraphEditor& editor, const std::string& name);

/// As people write it, such as "SiLU".
std::string title_of(const ActivationMatch& activation);

}  // namespace opwright::onnx
