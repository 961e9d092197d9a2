// Shape inference, for known extents and for the terms of any Algebra alike.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "expr/evaluate.hpp"
#include "opwright/call.hpp"
#include "spec/spec.hpp"

namespace opwright {

/// In the spec's order; nothing for an optional input that is left out.
using InputShapes = std::vector<std::optional<DimList>>;

/// Nothing for an extent that the spec has no rule for.
using OutputExtents = std::vector<std::optional<Dim>>;

struct OutputShape {
  /// Null if no alternative could be chosen.
  const Form* form = nullptr;
  /// Nothing if the spec has no rule even for the rank.
  /// An extent that depends on data is at its bound.
  std::optional<OutputExtents> extents;
  /// Only of a size.
  std::optional<Dim> bound;
};

struct InferredShapes {
  /// The alternative that each input took; null for one that is left out.
  std::vector<const Form*> input_forms;
  std::vector<OutputShape> outputs;
  std::vector<SizedAxis> sized_axes;
  /// With every name that was bound, and the attributes that come from a shape.
  Scope scope;
};

/// A scope that holds bound attributes, which must outlive it.
Scope scope_of(const Attributes& attributes, Algebra* algebra = nullptr);

/// Checks the values of a shape input, as far as they are known, and adds them to `scope`.
void bind_shape_input(const AttributeSpec& input, const DimList& values, Scope& scope);

/// Whether an input's memory suits a form, which settles between forms of the same shape.
using FormatTest = std::function<bool(std::size_t input, const Form& form)>;

/// Matches the inputs, checks the rules and computes the outputs, or refuses. A condition that
/// terms leave undecided is taken to hold, and is passed to `Algebra::assume`. The spec must not be
/// variadic. A shape input that the scope lacks gets `Algebra::unknown` values.
InferredShapes infer_shapes(const OpSpec& spec, const InputShapes& inputs, Scope attributes,
                            const FormatTest& suits_format = {});

}  // namespace opwright
