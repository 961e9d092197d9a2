#pragma once

#include <string>

#include "formats/case.hpp"

namespace opwright {

/// t * (1 + |want|) with the contract's t for a float type. Integers are exact.
Tolerance contract_tolerance(DType dtype);

/// Empty if two CPU tensors agree; else how many elements are off, and the worst of them. NaN
/// agrees with NaN. Their types and strides may differ.
std::string compare(const TensorView& got, const TensorView& want, Tolerance tolerance);

}  // namespace opwright
