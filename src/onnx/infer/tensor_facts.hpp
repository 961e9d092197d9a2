#pragma once

#include <optional>
#include <vector>

#include "onnx/infer/symbolic_size.hpp"
#include "onnx/io/model_file.hpp"

namespace opwright::onnx {

/// What can be proved of a tensor without running its model.
struct TensorFacts {
  /// The elements, if each of them is a known number.
  std::optional<Ints> integers() const;
  /// Whether every element is known to be `number`.
  bool is_all(double number) const { return fill == number; }
  bool has_rank(std::size_t rank) const { return shape && shape->size() == rank; }
  bool has_static_shape() const;

  Type type = Type::unknown;
  std::optional<SymbolicSizes> shape;
  /// The elements of a small integer tensor, such as a shape, in row-major order.
  std::optional<SymbolicSizes> elements;
  /// Those of a small float constant.
  std::optional<std::vector<double>> reals;
  /// The number that every element is.
  std::optional<double> fill;
  /// Whether its elements, known or not, are the same on every run.
  bool is_fixed = false;
  /// Whether any of its extents or elements may have come from a declaration, not from a rule.
  bool rests_on_declarations = false;
  /// Set where they are unknown because they may differ between runs or calls, so that no
  /// declaration can settle them.
  bool type_varies = false;
  bool rank_varies = false;
};

/// The most elements that are tracked for one tensor.
inline constexpr std::size_t kMostElements = 1 << 12;

TensorFacts value_of(const Tensor& tensor, const ModelFile& file, std::size_t most = kMostElements);
/// That of a graph's input.
TensorFacts value_of(const ValueInfo& declaration);
TensorFacts list_of(SymbolicSizes elements);
TensorFacts without_contents(const TensorFacts& value);

/// What holds of a tensor that is one of two. Tensors for which one `choice` decides keep the
/// extents that they share on both sides.
TensorFacts either(const TensorFacts& a, const TensorFacts& b, const std::string& choice);

/// Whether exporters write this name for an extent that they know nothing of. Two such differ.
bool is_placeholder(const std::string& name);

/// A list of a float type.
Tensor tensor_of(Type type, const std::vector<double>& values);

}  // namespace opwright::onnx
