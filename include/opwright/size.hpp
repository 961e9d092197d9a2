// What a shape function computes with.
#pragma once

#include <cstdint>
#include <vector>

#include "opwright/attributes.hpp"

namespace opwright {

class Algebra;

/// An extent. TensorRT and PyTorch ask for shapes before they have the numbers, so one can be
/// computed with but not read.
class Size {
 public:
  Size(std::int64_t number = 0) : value_(number) {}

  friend Size operator+(Size a, Size b);
  friend Size operator-(Size a, Size b);
  friend Size operator*(Size a, Size b);
  /// Rounds down.
  friend Size operator/(Size a, Size b);
  friend Size ceil_div(Size a, Size b);
  friend Size min(Size a, Size b);
  friend Size max(Size a, Size b);

 private:
  friend struct SizeAccess;

  /// The number, or else the id of a term of `algebra_`.
  std::int64_t value_;
  Algebra* algebra_ = nullptr;
};

using Sizes = std::vector<Size>;

/// Tensors are in the spec's order.
struct ShapeCall {
  /// Without those that come from a shape.
  Attributes attributes;
  /// Empty for an optional one that is left out.
  std::vector<Sizes> inputs;
  /// The values of each shape input.
  std::vector<Sizes> shape_inputs;
  /// They start empty, and one that stays so keeps what the spec says of it.
  std::vector<Sizes> outputs;
};

}  // namespace opwright
