#include "onnx/rewrite/names.hpp"

#include <unordered_map>

#include "onnx/io/order.hpp"

namespace opwright::onnx {
namespace {

// Every mention of a tensor in a graph, but not in its subgraphs.
void for_each_mention(auto& graph, const auto& visit) {
  for (auto* values : {&graph.inputs, &graph.outputs, &graph.value_info}) {
    for (auto& value : *values) visit(value.name);
  }
  for (auto& tensor : graph.initializers) visit(tensor.name);
  for (auto& sparse : graph.sparse_initializers) {
    if (sparse.values) visit(sparse.values->name);
  }
  for (auto& node : graph.nodes) {
    for (auto& name : node.inputs) visit(name);
    for (auto& name : node.outputs) visit(name);
  }
}

// What each tensor that a graph sees is called from now on.
struct Renaming {
  const std::string* find(const std::string& name) const {
    const auto found = own.find(name);
    if (found != own.end()) return &found->second;
    return outer == nullptr ? nullptr : outer->find(name);
  }

  const Renaming* outer;
  std::unordered_map<std::string, std::string> own;
};

void rename_shadows(Graph& graph, NameSource& names, const Renaming& outer) {
  Renaming renaming{&outer};
  for (const std::string& name : definitions_of(graph))
    renaming.own.emplace(name, outer.find(name) == nullptr ? name : names.fresh(name));
  for_each_mention(graph, [&](std::string& name) {
    if (const std::string* renamed = renaming.find(name)) name = *renamed;
  });
  for (Node& node : graph.nodes)
    for_each_subgraph(node, [&](Graph& inner) { rename_shadows(inner, names, renaming); });
}

}  // namespace

NameSource::NameSource(const Model& model) {
  for (const Function& function : model.functions)
    taken_.insert(function.inputs.begin(), function.inputs.end());
  for_each_graph(model, [&](const Graph& graph) {
    for_each_mention(graph, [&](const std::string& name) { taken_.insert(name); });
    for (const Node& node : graph.nodes) taken_.insert(node.name);
  });
}

std::string NameSource::fresh(const std::string& stem) {
  std::string name = stem;
  while (!taken_.insert(name).second) name = stem + "_" + std::to_string(++count_);
  return name;
}

void rename_shadows(Graph& graph, NameSource& names) { rename_shadows(graph, names, {nullptr}); }

}  // namespace opwright::onnx
