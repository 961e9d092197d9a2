#include "model/standard.hpp"

#include "spec/node_names.hpp"

namespace opwright::onnx {

bool is_standard(const Node& node) {
  if (!is_same_domain(node.domain, "")) return node.domain.starts_with("ai.onnx.");
  return is_onnx_operator(node.op_type);
}

bool needs_plugin(const Model& model, const Node& node) {
  return node.find(kPluginNamespace) != nullptr ||
         (!is_standard(node) && model.function_for(node) == nullptr);
}

}  // namespace opwright::onnx
