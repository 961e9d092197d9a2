#include "model/shape_rules.hpp"

#include <algorithm>
#include <map>

#include "core/text.hpp"
#include "model/rule.hpp"

namespace opwright::onnx {
namespace rules {

// No runtime takes more axes.
constexpr std::int64_t kHighestRank = 64;

std::size_t axis_of(std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  need(-count <= axis && axis < count);
  return axis < 0 ? axis + count : axis;
}

Sizes unknown_sizes(std::size_t count) {
  Sizes sizes(count);
  std::ranges::generate(sizes, Size::unknown);
  return sizes;
}

Size broadcast(const Size& a, const Size& b) {
  if (a == b || b == 1) return a;
  if (a == 1 || b.number()) return b;
  return a.number() ? a : Size::result_of("broadcast", {a, b});
}

Sizes broadcast(Sizes a, Sizes b) {
  if (a.size() < b.size()) std::swap(a, b);
  const std::size_t lead = a.size() - b.size();
  for (std::size_t axis = 0; axis < b.size(); ++axis)
    a[lead + axis] = broadcast(a[lead + axis], b[axis]);
  return a;
}

const Value& Step::in(std::size_t input) const {
  need(has(input));
  return inputs[input];
}

std::optional<Ints> Step::list(std::string_view attribute, std::size_t input) const {
  if (node.find(attribute) != nullptr) return node.integers(attribute);
  return has(input) ? std::optional(need(in(input).integers())) : std::nullopt;
}

Sizes Step::listed_sizes(std::size_t input) const {
  if (in(input).elements) return *in(input).elements;
  const std::int64_t count = need(product(shape(input)).number());
  need(0 <= count && count <= kHighestRank);
  return unknown_sizes(count);
}

}  // namespace rules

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
    if (output.elements &&
        (!output.shape || product(*output.shape) != std::ssize(*output.elements) ||
         output.elements->size() > kMostElements)) {
      output.elements.reset();
    }
  }
  return outputs;
}

}  // namespace opwright::onnx
