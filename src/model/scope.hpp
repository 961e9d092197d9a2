#pragma once

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/value.hpp"

namespace opwright::onnx {

/// A node where a model uses it. One in a function is met once for each call, with that call's
/// attributes and inputs.
struct Use {
  Node node;
  std::vector<Value> inputs;
  std::vector<Value> outputs;
  /// The version at which its domain is imported, or 0.
  std::int64_t opset = 0;
};

/// The nodes that `wanted` picks, from every graph and every function that is called.
std::vector<Use> find_uses(const ModelFile& file, const std::function<bool(const Node&)>& wanted);

/// What can be proved of each tensor that a graph sees, from its declarations and its operators.
class Scope {
 public:
  /// `outer` is the scope of the graph that holds this one, if any does, and must outlive it.
  Scope(const ModelFile& file, const std::vector<Opset>& opsets, const Graph& graph,
        const Scope* outer);

  /// That of a function's body, with what holds of its inputs in all of `calls` that are to it.
  Scope(const ModelFile& file, const Function& function, const std::vector<Use>& calls);

  /// A name that it has not met gives a Value that knows nothing.
  const Value& operator[](const std::string& name) const;

 private:
  friend class Inference;
  explicit Scope(const Scope* outer) : outer_(outer) {}

  const Scope* outer_;
  std::unordered_map<std::string, Value> values_;
};

}  // namespace opwright::onnx
