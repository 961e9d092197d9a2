#pragma once

#include <list>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/scope.hpp"

namespace opwright::onnx {

/// Gives names that nothing in a model has, at any depth.
class NameSource {
 public:
  explicit NameSource(const Model& model);
  std::string fresh(const std::string& stem);

 private:
  void take_names_of(const Graph& graph);

  std::set<std::string> taken_;
  std::size_t count_ = 0;
};

/// Answers questions about one graph, and collects changes to it, which `commit` makes all at once.
/// Until then the answers are about the graph as it was, less the nodes that have been removed.
class GraphEditor {
 public:
  GraphEditor(Graph& graph, const Scope& scope, NameSource& names);

  const Value& value(const std::string& name) const { return scope_[name]; }
  const Scope& scope() const { return scope_; }

  /// These give null rather than a node that may not be rewritten.
  const Node* producer(const std::string& name) const;
  const Node* producer(const std::string& name, std::string_view op) const;
  /// Null also if anything else reads it, or the graph outputs it. An empty `op` means any.
  const Node* sole_reader(const std::string& name, std::string_view op) const;
  /// With null for the graph itself, if it is an output.
  std::vector<const Node*> readers(const std::string& name) const;
  /// The same tensor before any nodes that leave it as it is, such as a division by 1.
  std::string origin(std::string name) const;
  bool is_ready_before(const std::string& name, const Node& node) const;

  void remove(const Node& node);
  /// Removes `node`. What is added from now on goes in its place.
  void replace(const Node& node);
  /// With no `outputs`, it gets one of a new name.
  Node& add(std::string op_type, Names inputs, Names outputs = {});
  std::string add_constant(Tensor tensor);
  std::string add_list(const Ints& values);
  std::string add_reshape(const std::string& name, const Ints& shape);
  /// A name that `commit` takes off the end of its node's outputs if nothing reads it any more.
  void make_optional(const std::string& output) { optional_outputs_.insert(output); }

  /// Also removes the nodes and weights that only removed nodes had a use for.
  void commit();

 private:
  const Node* if_editable(const Node* node) const;
  void remove_orphans();

  Graph& graph_;
  const Scope& scope_;
  NameSource& names_;
  std::unordered_map<std::string, const Node*> producers_;
  std::unordered_map<std::string, std::vector<const Node*>> readers_;
  std::set<const Node*> removed_;
  std::map<const Node*, std::list<Node>> added_;
  std::set<std::string> optional_outputs_;
  const Node* place_ = nullptr;
};

}  // namespace opwright::onnx
