// The norms and scatters that `optimize` has no pattern for.

#include "onnx/rewrite/rewrite.hpp"

namespace opwright::onnx {
namespace {

// Whether it is the mean of the square of x - mean(x), as in the norms that Keras and older opsets
// spell out.
bool is_variance(const GraphEditor& editor, const Node& node) {
  const Node* square = node.is("ReduceMean") ? editor.producer(node.input(0)) : nullptr;
  if (square == nullptr) return false;
  const bool is_square = (square->is("Mul") && square->input(0) == square->input(1)) ||
                         (square->is("Pow") && editor.value(square->input(1)).is_all(2));
  const Node* centred =
      is_square ? editor.producer(editor.origin(square->input(0)), "Sub") : nullptr;
  return centred != nullptr &&
         editor.producer(editor.origin(centred->input(1)), "ReduceMean") != nullptr;
}

bool mentions(const Node& node, std::string_view word) {
  return node.op_type.find(word) != std::string::npos;
}

}  // namespace

bool is_norm_or_scatter(const Node& node) {
  return node.domain != kOwnDomain &&
         (mentions(node, "Scatter") || mentions(node, "Normalization") ||
          node.op_type.ends_with("Norm") || node.is("LRN"));
}

void explain_unmatched(const Rewrite& rewrite, const Node& node) {
  require(!is_variance(rewrite.editor, node),
          "it is part of a norm whose formula or axes are not those of one of ours");
  if (!is_norm_or_scatter(node) || rewrite.editor.is_claimed(node)) return;
  require(is_standard(node), "there is no pattern for this custom operator");
  require(!mentions(node, "Scatter"),
          "of the scatters, only ScatterElements and ScatterND are replaced");
  throw Unproved{
      "of the norm operators, only GroupNormalization and InstanceNormalization are replaced"};
}

}  // namespace opwright::onnx
