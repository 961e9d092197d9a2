#include "onnx/rewrite/activations.hpp"

#include <cmath>
#include <map>
#include <numbers>

#include "onnx/rewrite/group_norm_forms.hpp"

namespace opwright::onnx {
namespace {

ActivationMatch of_one_node(const Node& node) {
  const auto is_microsofts = [&](std::string_view op) {
    return node.op_type == op && node.domain == kMicrosoftDomain;
  };
  if (node.is("Relu")) return {"relu", 0, {&node}};
  if (node.is("LeakyRelu")) return {"leaky_relu", node.real("alpha", 0.01F), {&node}};
  if (is_microsofts("Gelu") || (node.is("Gelu") && node.string("approximate", "none") == "none"))
    return {"gelu", 0, {&node}};
  if (node.is("Gelu") && node.string("approximate", "") == "tanh") return {"gelu_tanh", 0, {&node}};
  if ((node.is("Swish") && node.real("alpha", 1) == 1) ||
      (is_microsofts("QuickGelu") && node.real("alpha", 1.702F) == 1))
    return {"silu", 0, {&node}};
  return {};
}

// Whether it is `number`, as nearly as its own type can say, and broadcasts nothing.
bool is_scalar(const TensorFacts& value, double number) {
  const double precision = value.type == Type::float32   ? 0x1p-23
                           : value.type == Type::float16 ? 0x1p-10
                                                         : 0x1p-7;
  return value.has_rank(0) && value.fill && std::abs(*value.fill - number) <= precision * number;
}

// x * (1 + erf(x / sqrt(2))) / 2, as exporters write it before opset 20.
ActivationMatch of_erf(const GraphEditor& editor, const std::string& x, const Node& scaling) {
  std::vector<const Node*> nodes = {&scaling};
  const auto take = [&](std::string_view op) {
    const Node* next = editor.sole_reader(nodes.back()->output(), op);
    if (next != nullptr) nodes.push_back(next);
    return next != nullptr;
  };
  const auto operand = [&]() -> const std::string& {
    return other_input(*nodes.back(), nodes[nodes.size() - 2]->output());
  };
  const TensorFacts& factor = editor.value(other_input(scaling, x));
  const bool is_scaled = scaling.is("Div")
                             ? scaling.input(0) == x && is_scalar(factor, std::numbers::sqrt2)
                             : scaling.is("Mul") && is_scalar(factor, 1 / std::numbers::sqrt2);
  if (!is_scaled || !take("Erf") || !take("Add") || !is_scalar(editor.value(operand()), 1))
    return {};
  bool has_x = false;
  bool has_half = false;
  for (int i = 0; i < 2 && take("Mul"); ++i) {
    has_x |= operand() == x;
    has_half |= is_scalar(editor.value(operand()), 0.5);
  }
  return has_x && has_half ? ActivationMatch{"gelu", 0, nodes} : ActivationMatch{};
}

}  // namespace

ActivationMatch activation_of(const GraphEditor& editor, const std::string& name) {
  if (const Node* node = editor.sole_reader(name, "")) return of_one_node(*node);
  const std::vector<const Node*>& readers = editor.readers(name);
  if (readers.size() != 2 || readers[0] == nullptr || !editor.is_editable(*readers[0])) return {};
  if (!readers[0]->is("Sigmoid")) return of_erf(editor, name, *readers[0]);
  const Node* product = editor.sole_reader(readers[0]->output(), "Mul");
  return product != nullptr && product == readers[1] ? ActivationMatch{"silu", 0, readers}
                                                     : ActivationMatch{};
}

std::string title_of(const ActivationMatch& activation) {
  static const std::map<std::string, std::string> kTitles = {{"silu", "SiLU"},
                                                             {"relu", "ReLU"},
                                                             {"leaky_relu", "leaky ReLU"},
                                                             {"gelu", "GELU"},
                                                             {"gelu_tanh", "GELU"}};
  return kTitles.at(activation.name);
}

}  // namespace opwright::onnx
