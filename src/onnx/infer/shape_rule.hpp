// What the rules behind `infer_outputs` share.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "onnx/infer/tensor_facts.hpp"

namespace opwright::onnx::rules {

/// No runtime takes more axes.
inline constexpr std::int64_t kHighestRank = 64;

/// Ends a rule that needs something unknown, or meets an invalid node. What it has set stands.
struct Stuck {};

inline void need(bool condition) {
  if (!condition) throw Stuck();
}

template <typename T>
T need(std::optional<T> known) {
  if (!known) throw Stuck();
  return std::move(*known);
}

/// An axis counted from the front.
std::size_t axis_of(std::int64_t axis, std::size_t rank);
SymbolicSize broadcast(const SymbolicSize& a, const SymbolicSize& b);
SymbolicSizes broadcast(SymbolicSizes a, SymbolicSizes b);

/// One node, as a rule sees it.
struct Step {
  bool has(std::size_t input) const { return !node.input(input).empty(); }
  const TensorFacts& in(std::size_t input) const;
  SymbolicSizes shape(std::size_t input) const { return need(in(input).shape); }
  /// A list that older opsets give as an attribute, and newer ones as an input.
  std::optional<Ints> list(std::string_view attribute, std::size_t input) const;
  /// The extents that an input lists. Those that are not known get new unknowns.
  SymbolicSizes listed_sizes(std::size_t input) const;

  const Node& node;
  const std::vector<TensorFacts>& inputs;
  const ModelFile& file;
  /// They start with the first input's type.
  std::vector<TensorFacts>& outputs;
  TensorFacts& out;
};

struct ShapeRule {
  /// Operators, with a space between them. Those of other domains are written "domain::name".
  std::string_view operators;
  void (*infer)(const Step& step);
};

/// Operators that work element by element, and those that make constants.
std::vector<ShapeRule> elementwise_rules();
/// Operators that only move elements.
std::vector<ShapeRule> layout_rules();
/// Convolutions, products, reductions and the like.
std::vector<ShapeRule> layer_rules();

}  // namespace opwright::onnx::rules
