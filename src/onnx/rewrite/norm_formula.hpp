// Reads a norm out of means and arithmetic, however they are arranged.
#pragma once

#include <functional>

#include "onnx/rewrite/graph_editor.hpp"

namespace opwright::onnx {

/// What a norm takes its statistics of.
struct Reduction {
  /// The tensor, as it was before any Cast that widens it, and then after.
  Names spellings;
  /// Sorted, and not negative.
  Ints axes;
};

/// result = gain * gamma * normalised(x) + beta, where an empty name is 1 or 0.
struct NormFormula {
  /// As ChannelNorm names it.
  std::string mode;
  float epsilon = 0;
  double gain = 1;
  std::string gamma;
  std::string beta;
  /// The spelling of x that has the result's type.
  std::string x;
  /// The one that gives the result is last.
  std::vector<const Node*> nodes;
};

/// Nothing unless `root` takes a square root, or a length, of something that is reduced.
std::optional<Reduction> reduction_under(const GraphEditor& editor, const Node& root);

/// The longest norm that goes through `root`. `is_weight` says what may be its gamma or its beta.
std::optional<NormFormula> formula_through(
    const GraphEditor& editor, const Node& root, const Reduction& reduction,
    const std::function<bool(const std::string&)>& is_weight);

/// What `name` was before a Cast from a 16-bit float to float32, or else `name`.
const std::string& before_widening(const GraphEditor& editor, const std::string& name);

}  // namespace opwright::onnx
