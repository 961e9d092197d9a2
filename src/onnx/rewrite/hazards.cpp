#include "onnx/rewrite/hazards.hpp"

#include <unordered_set>

#include "onnx/io/order.hpp"

namespace opwright::onnx {
namespace {

void erase_stale_extents(ValueInfo& declaration, const TensorFacts& value, Trust trust) {
  if (!declaration.type || !declaration.type->tensor) return;
  std::optional<TensorShape>& shape = declaration.type->tensor->shape;
  if (value.rank_varies) shape.reset();
  if (!shape || !value.has_rank(shape->dims.size())) return;
  for (std::size_t axis = 0; axis < shape->dims.size(); ++axis) {
    Dimension& dim = shape->dims[axis];
    const SymbolicSize& extent = (*value.shape)[axis];
    const bool stands = dim.value.value_or(-1) >= 0
                            ? extent.number() == dim.value
                            : trust != Trust::ranks || extent.name() == dim.param;
    if (!stands) dim = {{.other_fields = std::move(dim.other_fields)}};
  }
}

// The declarations that users can see, and that therefore stay as they are.
std::unordered_set<const ValueInfo*> interface_of(const Model& model, const Graph& main) {
  std::unordered_set<std::string> read;
  for (const Node& node : main.nodes) {
    for (std::string& name : reads_of(node)) read.insert(std::move(name));
  }
  std::unordered_set<const ValueInfo*> visible;
  for (const ValueInfo& input : main.inputs) visible.insert(&input);
  for (const ValueInfo& output : main.outputs) {
    if (!read.contains(output.name)) visible.insert(&output);
  }
  // What a Loop collects takes its shape from these when there is no iteration.
  const auto add_collected = [&](const Graph& body) {
    for (std::size_t i = body.inputs.size() - 1; i < body.outputs.size(); ++i)
      visible.insert(&body.outputs[i]);
  };
  for_each_graph(model, [&](const Graph& graph) {
    for (const Node& node : graph.nodes) {
      if (node.is("Loop")) for_each_subgraph(node, add_collected);
    }
  });
  return visible;
}

}  // namespace

void remove_hazards(Model& model, Graph& main, const ModelFacts& model_facts, NameSource& names) {
  const std::unordered_set<const ValueInfo*> visible = interface_of(model, main);
  for_each_graph(model, [&](Graph& graph) {
    const auto facts = model_facts.of.find(&graph);
    if (facts == model_facts.of.end()) return;
    for (auto* values : {&graph.inputs, &graph.value_info, &graph.outputs}) {
      for (ValueInfo& value : *values) {
        if (!visible.contains(&value))
          erase_stale_extents(value, facts->second[value.name], model_facts.trust);
      }
    }
  });
  rename_shadows(main, names);
  for (Function& function : model.functions) rename_shadows(function.body, names);
}

}  // namespace opwright::onnx
