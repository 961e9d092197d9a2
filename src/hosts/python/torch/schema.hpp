#pragma once

#include <string>

#include "hosts/python/function.hpp"

namespace opwright::python {

/// As "Name(Tensor x, Tensor? bias, int size, float? scale=None) -> Tensor". None stands for the
/// spec's default. A character that a Python name cannot hold becomes an underscore.
std::string torch_schema(const Function& function);

}  // namespace opwright::python
