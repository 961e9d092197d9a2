#pragma once

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "onnx/infer/declarations.hpp"
#include "onnx/infer/tensor_facts.hpp"

namespace opwright::onnx {

/// A node where a model uses it. One in a function is met once for each call, with that call's
/// attributes and inputs.
struct Use {
  Node node;
  std::vector<TensorFacts> inputs;
  std::vector<TensorFacts> outputs;
  /// The version at which its domain is imported, or 0.
  std::int64_t opset = 0;
};

/// The nodes that `wanted` picks, from every graph and every function that is called. Their shapes
/// include what the model plausibly declares.
std::vector<Use> find_uses(const ModelFile& file, const std::function<bool(const Node&)>& wanted);

/// What is known of each tensor that a graph sees.
struct GraphFacts {
  /// Nothing is known of a name that it has not met.
  const TensorFacts& operator[](const std::string& name) const;

  /// That of the graph that holds this one, if any does.
  const GraphFacts* outer = nullptr;
  std::unordered_map<std::string, TensorFacts> values;
};

struct ModelFacts {
  /// That of a function's body has what holds in all of its calls. One that is never called has
  /// none.
  std::unordered_map<const Graph*, GraphFacts> of;
  /// How far the model's declarations could be trusted.
  Trust trust = Trust::proved;
};

/// What can be proved of every tensor. The nodes must be sorted.
ModelFacts prove_facts(const ModelFile& file);

}  // namespace opwright::onnx
