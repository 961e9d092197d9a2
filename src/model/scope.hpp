#pragma once

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/declarations.hpp"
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

/// The nodes that `wanted` picks, from every graph and every function that is called. Their shapes
/// include what the model plausibly declares.
std::vector<Use> find_uses(const ModelFile& file, const std::function<bool(const Node&)>& wanted);

/// What is known of each tensor that a graph sees.
struct Scope {
  /// A name that it has not met gives a Value that knows nothing.
  const Value& operator[](const std::string& name) const;

  /// That of the graph that holds this one, if any does.
  const Scope* outer = nullptr;
  std::unordered_map<std::string, Value> values;
};

struct Scopes {
  /// That of a function's body has what holds in all of its calls. One that is never called has
  /// none.
  std::unordered_map<const Graph*, Scope> of;
  /// How far the model's declarations could be trusted.
  Trust trust = Trust::proved;
};

/// What can be proved of every tensor. The nodes must be sorted.
Scopes prove_scopes(const ModelFile& file);

}  // namespace opwright::onnx
