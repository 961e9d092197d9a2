#pragma once

#include "spec/shapes.hpp"

namespace opwright {

/// Fills in the output extents that `spec.shape_function` gives. Refuses one that is negative, or
/// that contradicts the spec.
void apply_shape_function(const OpSpec& spec, const InputShapes& inputs, InferredShapes& shapes);

}  // namespace opwright
