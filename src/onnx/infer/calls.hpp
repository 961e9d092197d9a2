// Calls of a model's own functions.
#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "onnx/io/model_file.hpp"

namespace opwright::onnx {

/// Throws `unreadable` if functions call each other too deeply or expand to too many nodes.
void check_expansion(const ModelFile& file);

/// What one call passes to a function, besides tensors. Both must outlive it.
class FunctionCall {
 public:
  FunctionCall(const Node& call, const Function& function);

  /// A node of the body with the call's attributes, and without the inputs that the call leaves
  /// out. Nothing if the call makes no difference to it.
  std::optional<Node> resolve(const Node& node) const;

 private:
  std::unordered_map<std::string_view, const Attribute*> attributes_;
  std::unordered_set<std::string_view> omitted_;
};

}  // namespace opwright::onnx
