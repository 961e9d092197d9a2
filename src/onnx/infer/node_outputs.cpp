#include "onnx/infer/node_outputs.hpp"

#include <algorithm>
#include <map>

#include "core/text.hpp"
#include "onnx/infer/builtin_rule.hpp"
#include "onnx/infer/shape_rule.hpp"
#include "onnx/io/standard.hpp"

namespace opwright::onnx {
namespace {

std::vector<TensorFacts> apply_rule(const Node& node, const std::vector<TensorFacts>& inputs,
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
  const auto infer = rule != kRules.end()            ? rule->second
                     : builtin_spec(node) != nullptr ? rules::builtin_operator
                                                     : nullptr;
  if (infer == nullptr || node.outputs.empty()) return {};

  std::vector<TensorFacts> outputs(node.outputs.size(),
                                   {inputs.empty() ? Type::unknown : inputs[0].type});
  try {
    infer({node, inputs, file, outputs, outputs[0]});
  } catch (const rules::Stuck&) {  // NOLINT(bugprone-empty-catch): the rest stays unknown.
  }
  for (TensorFacts& output : outputs) {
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

bool has_fixed_results(const Node& node, const std::vector<TensorFacts>& inputs) {
  if (node.is("Shape") || node.is("Size")) return !inputs.empty() && inputs[0].has_static_shape();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!node.input(i).empty() && !inputs[i].is_fixed) return false;
  }
  return is_standard(node) && !node.has_subgraphs() && !node.op_type.starts_with("Random") &&
         !is_listed(node.op_type, "Bernoulli Dropout Multinomial");
}

}  // namespace

std::vector<TensorFacts> infer_outputs(const Node& node, const std::vector<TensorFacts>& inputs,
                                       const ModelFile& file) {
  std::vector<TensorFacts> outputs = apply_rule(node, inputs, file);
  outputs.resize(node.outputs.size());
  const bool is_fixed = has_fixed_results(node, inputs);
  const bool type_varies = std::ranges::any_of(inputs, &TensorFacts::type_varies);
  const bool rank_varies = std::ranges::any_of(inputs, &TensorFacts::rank_varies);
  const bool is_declared = std::ranges::any_of(inputs, &TensorFacts::rests_on_declarations);
  for (TensorFacts& output : outputs) {
    output.is_fixed = is_fixed;
    output.rests_on_declarations = is_declared;
    output.type_varies = output.type == Type::unknown && type_varies;
    output.rank_varies = !output.shape && (output.rank_varies || rank_varies);
  }
  return outputs;
}

}  // namespace opwright::onnx
