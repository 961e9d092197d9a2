#include "model/shape_rules.hpp"

#include <map>

#include "core/text.hpp"
#include "model/rule.hpp"

namespace opwright::onnx {

std::vector<Value> infer_outputs(const Node& node, const std::vector<Value>& inputs,
                                 const ModelFile& file) {
  static const auto kRules = [] {
    std::map<std::string_view, void (*)(const rules::Step&)> all;
    for (const auto& list :
         {rules::elementwise_rules(), rules::layout_rules(), rules::layer_rules()}) {
      for (const auto& [operators, infer] : list) {
        for (const std::string_view name : split(operators, ' ')) all[name] = infer;
      }
    }
    return all;
  }();
  const auto rule = kRules.find(
      is_same_domain(node.domain, "") ? node.op_type : node.domain + "::" + node.op_type);
  if (rule == kRules.end() || node.outputs.empty()) return {};

  std::vector<Value> outputs(node.outputs.size(),
                             {inputs.empty() ? Type::unknown : inputs[0].type});
  try {
    rule->second({node, inputs, file, outputs, outputs[0]});
  } catch (const rules::Stuck&) {  // NOLINT(bugprone-empty-catch): the rest stays unknown.
  }
  for (Value& output : outputs) {
    // Each Gather of a tensor by itself doubles its rank.
    if (output.shape && std::ssize(*output.shape) > rules::kHighestRank) output.shape.reset();
    if (output.elements &&
        (!output.shape || product(*output.shape) != std::ssize(*output.elements) ||
         output.elements->size() > kMostElements)) {
      output.elements.reset();
    }
  }
  return outputs;
}

}  // namespace opwright::onnx
