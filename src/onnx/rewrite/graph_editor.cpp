#include "onnx/rewrite/graph_editor.hpp"

#include <algorithm>
#include <utility>

#include "onnx/io/order.hpp"
#include "onnx/io/standard.hpp"

namespace opwright::onnx {

GraphEditor::GraphEditor(Graph& graph, const GraphFacts& facts, const Model& model,
                         NameSource& names)
    : graph_(graph), facts_(facts), model_(model), names_(names) {
  for (const Node& node : graph.nodes) {
    const Node* last_sum = node.is("Add") ? &node : nullptr;
    for (const std::string& name : reads_of(node)) {
      readers_[name].push_back(&node);
      last_sum = std::max(last_sum, last_sums_[name], std::less());
    }
    // A tensor that is read before it is made has no producer, so no search can go round in
    // circles.
    for (const std::string& name : node.outputs) {
      if (name.empty() || readers_.contains(name)) continue;
      producers_.emplace(name, &node);
      last_sums_[name] = last_sum;
    }
  }
  for (const ValueInfo& output : graph.outputs) readers_[output.name].push_back(nullptr);
}

bool GraphEditor::is_editable(const Node& node) const {
  return !is_claimed(node) && !node.has_references() && node.find(kPluginNamespace) == nullptr &&
         model_.function_for(node) == nullptr;
}

const Node* GraphEditor::producer(const std::string& name) const {
  const auto found = producers_.find(name);
  return found != producers_.end() && is_editable(*found->second) ? found->second : nullptr;
}

const Node* GraphEditor::producer(const std::string& name, std::string_view op) const {
  const Node* node = producer(name);
  return node != nullptr && node->is(op) ? node : nullptr;
}

const std::vector<const Node*>& GraphEditor::readers(const std::string& name) const {
  static const std::vector<const Node*> kNone;
  const auto found = readers_.find(name);
  return found == readers_.end() ? kNone : found->second;
}

const Node* GraphEditor::sole_reader(const std::string& name, std::string_view op) const {
  const std::vector<const Node*>& all = readers(name);
  const Node* node = all.size() == 1 ? all[0] : nullptr;
  return node != nullptr && is_editable(*node) && (op.empty() || node->is(op)) ? node : nullptr;
}

std::string GraphEditor::walk_back(std::string name, Shortcuts& shortcuts,
                                   const auto& passes) const {
  Names passed;
  while (!shortcuts.contains(name)) {
    passed.push_back(name);
    const Node* node = producer(name);
    if (node != nullptr && passes(*node)) {
      name = node->input(0);
    } else {
      shortcuts[name] = name;
    }
  }
  name = shortcuts[name];
  for (const std::string& each : passed) shortcuts[each] = name;
  return name;
}

std::string GraphEditor::origin(const std::string& name) const {
  return walk_back(name, origins_, [&](const Node& node) {
    const TensorFacts& source = value(node.input(0));
    const TensorFacts& result = value(node.output());
    if (node.is("Identity")) return true;
    if (node.is("Cast")) return source.type != Type::unknown && source.type == result.type;
    const bool is_by_one = (node.is("Mul") || node.is("Div")) && value(node.input(1)).is_all(1);
    if (is_by_one && value(node.input(1)).has_rank(0)) return true;
    const bool keeps_elements =
        is_by_one || node.is("Reshape") || node.is("Expand") ||
        (node.is("Slice") && (node.input(4).empty() || value(node.input(4)).is_all(1)));
    // Nothing would notice at run time if a declaration were wrong here.
    return keeps_elements && source.shape && source.shape == result.shape &&
           !result.rests_on_declarations;
  });
}

std::string GraphEditor::unshaped(const std::string& name) const {
  return walk_back(name, unshaped_, [](const Node& node) {
    return node.is("Unsqueeze") || node.is("Reshape") || node.is("Identity");
  });
}

bool GraphEditor::precedes_sum(const std::string& name, const Node& add) const {
  const auto found = last_sums_.find(name);
  return found == last_sums_.end() || std::less()(found->second, &add);
}

void GraphEditor::replace(const Node& node) {
  claim(node);
  added_.try_emplace(&node);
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

std::string GraphEditor::add_slice(const std::string& name, std::int64_t axis, std::int64_t first,
                                   std::int64_t end) {
  return add("Slice", {name, add_list({first}), add_list({end}), add_list({axis})}).output();
}

std::string GraphEditor::add_cast(const std::string& name, Type type) {
  return add("Cast", {name}).set_integer("to", static_cast<std::int64_t>(type)).output();
}

std::string GraphEditor::add_for_each_sample(const std::string& row, const std::string& batch) {
  const std::string count = add("Gather", {add("Shape", {batch}).output(), add_list({0})}).output();
  const std::string repeats = add("Concat", {count, add_list({1})}).set_integer("axis", 0).output();
  return add("Tile", {row, repeats}).output();
}

void GraphEditor::commit() {
  std::vector<Node> nodes;
  for (Node& node : graph_.nodes) {
    const auto added = added_.find(&node);
    if (added == added_.end()) {
      nodes.push_back(std::move(node));
    } else {
      std::ranges::move(added->second, std::back_inserter(nodes));
    }
  }
  graph_.nodes = std::move(nodes);
  sort_nodes(graph_);
  remove_orphans();
}

void GraphEditor::remove_orphans() {
  std::unordered_set<std::string> needed;
  for (const ValueInfo& value : graph_.inputs) needed.insert(value.name);
  for (const ValueInfo& value : graph_.outputs) needed.insert(value.name);
  const auto is_needed = [&](const std::string& name) { return needed.contains(name); };
  // What nothing read to begin with is the model's own affair.
  const auto was_read = [&](const std::string& name) { return readers_.contains(name); };
  const auto is_new = [&](const std::string& name) {
    return !name.empty() && !producers_.contains(name);
  };

  std::unordered_set<std::string> made;
  std::vector<Node> kept;
  for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) {
    Names& outputs = node->outputs;
    const bool is_added = !outputs.empty() && std::ranges::all_of(outputs, is_new);
    if (std::ranges::none_of(outputs, is_needed) &&
        (is_added || std::ranges::any_of(outputs, was_read)))
      continue;
    if (outputs.size() > 1 && optional_outputs_.contains(outputs.back()) &&
        !is_needed(outputs.back()))
      outputs.pop_back();
    for (std::string& name : reads_of(*node)) needed.insert(std::move(name));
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
