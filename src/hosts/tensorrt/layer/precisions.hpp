#pragma once

#include <optional>
#include <vector>

#include "spec/types.hpp"

namespace opwright::tensorrt {

/// Types that the spec accepts, and that a weakly typed builder could put for those of the inputs:
/// it converts floats, to other floats or to int8.
std::optional<InputTypes> find_precisions(const OpSpec& spec, const std::vector<DType>& inputs);

}  // namespace opwright::tensorrt
