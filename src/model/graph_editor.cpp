#include "model/graph_editor.hpp"

#include <algorithm>
#include <utility>

namespace opwright::onnx {
namespace {

// What a node reads, itself or from within its subgraphs.
void collect_reads(const Node& node, std::set<std::string>& names) {
  names.insert(node.inputs.begin(), node.inputs.end());
  for_each_subgraph(node, [&](const Graph& graph) {
    for (const Node& inner : graph.nodes) collect_reads(inner, names);
    for (const ValueInfo& output : graph.outputs) names.insert(output.name);
  });
  names.erase("");
}

}  // namespace

NameSource::NameSource(const Model& model) {
  take_names_of(*model.graph);
  for (const Function& function : model.functions) {
    taken_.insert(function.inputs.begin(), function.inputs.end());
    take_names_of(function.body);
  }
}

void NameSource::take_names_of(const Graph& graph) {
  for (const Tensor& tensor : graph.initializers) taken_.insert(tensor.name);
  for (const ValueInfo& input : graph.inputs) taken_.insert(input.name);
  for (const SparseTensor& sparse : graph.sparse_initializers) {
    if (sparse.values) taken_.insert(sparse.values->name);
  }
  for (const Node& node : graph.nodes) {
    taken_.insert(node.name);
    taken_.insert(node.outputs.begin(), node.outputs.end());
    for_each_subgraph(node, [&](const Graph& inner) { take_names_of(inner); });
  }
}

std::string NameSource::fresh(const std::string& stem) {
  std::string name = stem;
  while (!taken_.insert(name).second) name = stem + "_" + std::to_string(++count_);
  return name;
}

GraphEditor::GraphEditor(Graph& graph, const Scope& scope, NameSource& names)
    : graph_(graph), scope_(scope), names_(names) {
  for (const Node& node : graph.nodes) {
    std::set<std::string> reads;
    collect_reads(node, reads);
    for (const std::string& name : reads) readers_[name].push_back(&node);
    // A tensor that is read before it is made has no producer, so no search can go round in
    // circles.
    for (const std::string& name : node.outputs) {
      if (!name.empty() && !readers_.contains(name)) producers_.emplace(name, &node);
    }
  }
  for (const ValueInfo& output : graph.outputs) readers_[output.name].push_back(nullptr);
}

const Node* GraphEditor::if_editable(const Node* node) const {
  return node == nullptr || removed_.contains(node) || node->has_references() ? nullptr : node;
}

const Node* GraphEditor::producer(const std::string& name) const {
  const auto found = producers_.find(name);
  return found == producers_.end() ? nullptr : if_editable(found->second);
}

const Node* GraphEditor::producer(const std::string& name, std::string_view op) const {
  const Node* node = producer(name);
  return node != nullptr && node->is(op) ? node : nullptr;
}

std::vector<const Node*> GraphEditor::readers(const std::string& name) const {
  const auto found = readers_.find(name);
  return found == readers_.end() ? std::vector<const Node*>() : found->second;
}

const Node* GraphEditor::sole_reader(const std::string& name, std::string_view op) const {
  const std::vector<const Node*> all = readers(name);
  const Node* node = all.size() == 1 ? if_editable(all[0]) : nullptr;
  return node != nullptr && (op.empty() || node->is(op)) ? node : nullptr;
}

std::string GraphEditor::origin(std::string name) const {
  while (const Node* node = producer(name)) {
    const Value& source = value(node->input(0));
    const bool keeps_elements =
        node->is("Identity") || node->is("Cast") || node->is("Reshape") || node->is("Expand") ||
        (node->is("Slice") && (node->input(4).empty() || value(node->input(4)).is_all(1))) ||
        ((node->is("Mul") || node->is("Div")) && value(node->input(1)).is_all(1));
    if (!keeps_elements || !source.shape || source.shape != value(name).shape ||
        source.type != value(name).type) {
      break;
    }
    name = node->input(0);
  }
  return name;
}

bool GraphEditor::is_ready_before(const std::string& name, const Node& node) const {
  const auto found = producers_.find(name);
  return found == producers_.end() || found->second < &node;
}

void GraphEditor::remove(const Node& node) { removed_.insert(&node); }

void GraphEditor::replace(const Node& node) {
  remove(node);
  place_ = &node;
}

Node& GraphEditor::add(std::string op_type, Names inputs, Names outputs) {
  const std::string name = names_.fresh(label_of(*place_) + "/" + op_type);
  if (outputs.empty()) outputs.push_back(names_.fresh(name + "_output"));
  return added_[place_].emplace_back(Node{.inputs = std::move(inputs),
                                          .outputs = std::move(outputs),
                                          .name = name,
                                          .op_type = std::move(op_type)});
}

// A node rather than an initializer, which a function cannot have.
std::string GraphEditor::add_constant(Tensor tensor) {
  return add("Constant", {}).set_tensor("value", std::move(tensor)).output();
}

std::string GraphEditor::add_list(const Ints& values) {
  return add_constant({.type = Type::int64, .dims = {std::ssize(values)}, .int64_data = values});
}

std::string GraphEditor::add_reshape(const std::string& name, const Ints& shape) {
  return add("Reshape", {name, add_list(shape)}).output();
}

void GraphEditor::commit() {
  std::vector<Node> nodes;
  for (Node& node : graph_.nodes) {
    std::ranges::move(added_[&node], std::back_inserter(nodes));
    if (!removed_.contains(&node)) nodes.push_back(std::move(node));
  }
  graph_.nodes = std::move(nodes);
  remove_orphans();
}

void GraphEditor::remove_orphans() {
  std::set<std::string> needed;
  for (const ValueInfo& value : graph_.inputs) needed.insert(value.name);
  for (const ValueInfo& value : graph_.outputs) needed.insert(value.name);
  const auto is_needed = [&](const std::string& name) { return needed.contains(name); };
  // What nothing read to begin with is the model's own affair.
  const auto was_read = [&](const std::string& name) { return readers_.contains(name); };

  std::set<std::string> made;
  std::vector<Node> kept;
  for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) {
    Names& outputs = node->outputs;
    if (std::ranges::none_of(outputs, is_needed) && std::ranges::any_of(outputs, was_read))
      continue;
    if (outputs.size() > 1 && optional_outputs_.contains(outputs.back()) &&
        !is_needed(outputs.back()))
      outputs.pop_back();
    collect_reads(*node, needed);
    made.insert(outputs.begin(), outputs.end());
    kept.push_back(std::move(*node));
  }
  graph_.nodes.assign(std::move_iterator(kept.rbegin()), std::move_iterator(kept.rend()));
  std::erase_if(graph_.initializers, [&](const Tensor& tensor) {
    return was_read(tensor.name) && !is_needed(tensor.name);
  });
  std::erase_if(graph_.value_info, [&](const ValueInfo& info) {
    return was_read(info.name) && !is_needed(info.name) && !made.contains(info.name);
  });
}

}  // namespace opwright::onnx
