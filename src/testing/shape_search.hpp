#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "spec/spec.hpp"
#include "testing/data.hpp"

namespace opwright {

/// Odd extents, even ones, and a mixture with 1 in it.
inline constexpr std::size_t kShapeStyles = 3;

/// Small input shapes that satisfy the rules of both specs, whose inputs are paired by position.
/// Extents that are free to differ do. Optional inputs are there if `present` says so.
/// `pinned` fixes ranks and extents. Refuses if it finds none.
std::vector<std::optional<Dims>> search_shapes(const OpSpec& spec, const OpSpec& other,
                                               const Attributes& attributes,
                                               const std::vector<bool>& present,
                                               const std::vector<ConfigInput>& pinned,
                                               std::size_t style, Random random);

}  // namespace opwright
