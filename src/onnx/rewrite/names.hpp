#pragma once

#include <string>
#include <unordered_set>

#include "onnx/io/onnx.hpp"

namespace opwright::onnx {

/// Gives names that nothing in a model has, at any depth.
class NameSource {
 public:
  explicit NameSource(const Model& model);
  std::string fresh(const std::string& stem);

 private:
  std::unordered_set<std::string> taken_;
  std::size_t count_ = 0;
};

/// Renames each tensor of a subgraph that has the name of one in a graph around it. ONNX allows
/// that only while the outer one is made later, which a rewrite may change.
void rename_shadows(Graph& graph, NameSource& names);

}  // namespace opwright::onnx
