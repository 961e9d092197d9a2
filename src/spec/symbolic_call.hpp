#pragma once

#include <cstddef>

#include "expr/symbols.hpp"
#include "spec/shapes.hpp"

namespace opwright {

/// Inputs for `spec` whose extents are fresh symbols, named as `X[0]`. An input has the rank that
/// `spec` fixes, or else the rank that `other` does, or else `free_rank`.
InputShapes symbolic_inputs(const OpSpec& spec, const OpSpec& other, std::size_t free_rank,
                            Symbols& symbols);

}  // namespace opwright
