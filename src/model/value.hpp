#pragma once

#include <optional>
#include <vector>

#include "model/model_file.hpp"
#include "model/size.hpp"

namespace opwright::onnx {

/// What can be proved of a tensor without running its model.
struct Value {
  /// The elements, if each of them is a known number.
  std::optional<Ints> integers() const;
  /// Whether every element is known to be `number`.
  bool is_all(double number) const { return fill == number; }
  bool has_rank(std::size_t rank) const { return shape && shape->size() == rank; }

  Type type = Type::unknown;
  std::optional<Sizes> shape;
  /// The elements of a small integer tensor, such as a shape, in row-major order.
  std::optional<Sizes> elements;
  /// Those of a small float constant.
  std::optional<std::vector<double>> reals;
  /// The number that every element is.
  std::optional<double> fill;
};

/// The most elements of which a Value keeps track.
inline constexpr std::size_t kMostElements = 1 << 12;

Value value_of(const Tensor& tensor, const ModelFile& file, std::size_t most = kMostElements);
Value value_of(const ValueInfo& declaration);
Value list_of(Sizes elements);

/// A list of a float type.
Tensor tensor_of(Type type, const std::vector<double>& values);

}  // namespace opwright::onnx
