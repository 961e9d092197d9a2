#pragma once

#include <list>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "onnx/infer/graph_facts.hpp"
#include "onnx/rewrite/names.hpp"

namespace opwright::onnx {

/// Answers questions about one sorted graph, and collects changes to it, which `commit` makes all
/// at once. Until then the answers are about the graph as it was, less the nodes that have been
/// claimed.
class GraphEditor {
 public:
  GraphEditor(Graph& graph, const GraphFacts& facts, const Model& model, NameSource& names);

  const TensorFacts& value(const std::string& name) const { return facts_[name]; }

  /// Whether the node means what its operator and attributes say, and no rewrite has claimed it.
  bool is_editable(const Node& node) const;
  bool is_claimed(const Node& node) const { return claimed_.contains(&node); }
  /// These give null rather than a node that is not editable.
  const Node* producer(const std::string& name) const;
  const Node* producer(const std::string& name, std::string_view op) const;
  /// Null also if anything else reads it, or the graph outputs it. An empty `op` means any.
  const Node* sole_reader(const std::string& name, std::string_view op) const;
  /// With null for the graph itself, if it is an output.
  const std::vector<const Node*>& readers(const std::string& name) const;
  /// The same tensor before any nodes that leave it as it is, such as a division by 1.
  std::string origin(const std::string& name) const;
  /// The same before any nodes that change only its shape.
  std::string unshaped(const std::string& name) const;
  /// Whether neither this Add nor a later one goes into a tensor. A node that takes over Adds may
  /// read only such tensors, or two of those nodes might each wait for the other.
  bool precedes_sum(const std::string& name, const Node& add) const;

  /// Keeps other rewrites from a node. It stays in the graph for as long as anything reads it.
  void claim(const Node& node) { claimed_.insert(&node); }
  /// Removes `node`, whose outputs other nodes will make. What is added from now on goes there.
  void replace(const Node& node);
  /// True only the first time, for work on a node that many patterns share.
  bool visit(const Node& node) { return visited_.insert(&node).second; }
  /// With no `outputs`, it gets one of a new name.
  Node& add(std::string op_type, Names inputs, Names outputs = {});
  std::string add_constant(Tensor tensor);
  std::string add_list(const Ints& values);
  std::string add_reshape(const std::string& name, const Ints& shape);
  /// Needs opset 10.
  std::string add_slice(const std::string& name, std::int64_t axis, std::int64_t first,
                        std::int64_t end);
  std::string add_cast(const std::string& name, Type type);
  /// Repeats a matrix of one row, as many times as the first extent of `batch` says.
  std::string add_for_each_sample(const std::string& row, const std::string& batch);
  std::string fresh_name(const std::string& stem) { return names_.fresh(stem); }
  /// A name that `commit` takes off the end of its node's outputs if nothing reads it any more.
  void make_optional(const std::string& output) { optional_outputs_.insert(output); }

  /// Also removes the nodes and weights that only replaced nodes had a use for.
  void commit();

 private:
  /// Where each walk back from a tensor has ended, so that no chain is walked twice.
  using Shortcuts = std::unordered_map<std::string, std::string>;

  std::string walk_back(std::string name, Shortcuts& shortcuts, const auto& passes) const;
  void remove_orphans();

  Graph& graph_;
  const GraphFacts& facts_;
  const Model& model_;
  NameSource& names_;
  std::unordered_map<std::string, const Node*> producers_;
  std::unordered_map<std::string, std::vector<const Node*>> readers_;
  /// The last Add that goes into each tensor.
  std::unordered_map<std::string, const Node*> last_sums_;
  mutable Shortcuts origins_;
  mutable Shortcuts unshaped_;
  std::unordered_set<const Node*> claimed_;
  std::unordered_set<const Node*> visited_;
  /// What takes the place of each replaced node.
  std::unordered_map<const Node*, std::list<Node>> added_;
  std::unordered_set<std::string> optional_outputs_;
  const Node* place_ = nullptr;
};

}  // namespace opwright::onnx
