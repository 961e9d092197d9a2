#include "onnx/io/standard.hpp"

#include <algorithm>
#include <numeric>

#include "core/text.hpp"
#include "spec/node_names.hpp"
#include "spec/plugin_fields.hpp"

namespace opwright::onnx {

bool is_tool_attribute(std::string_view name) {
  return name == kPluginVersion || name == kPluginNamespace || name == kShapeInputIndices ||
         name == "opwright_sizes_only";
}

Ints last_input_positions(const Node& node, std::size_t count) {
  Ints positions(count);
  std::iota(positions.begin(), positions.end(), node.inputs.size() - count);
  return positions;
}

bool is_listed(std::string_view name, std::string_view names) {
  return std::ranges::count(split(names, ' '), name) > 0;
}

bool is_standard(const Node& node) {
  if (is_same_domain(node.domain, "")) return is_onnx_operator(node.op_type);
  // Not every domain that starts so is ONNX's: ai.onnx.contrib is ONNX Runtime's.
  return is_listed(node.domain,
                   "ai.onnx.ml ai.onnx.preview ai.onnx.preview.training ai.onnx.training");
}

bool needs_plugin(const Model& model, const Node& node) {
  return node.find(kPluginNamespace) != nullptr ||
         (!is_standard(node) && model.function_for(node) == nullptr);
}

}  // namespace opwright::onnx
