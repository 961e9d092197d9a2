#pragma once

#include <vector>

#include "opwright/operator.hpp"

namespace opwright::tensorrt {

/// A user's operators, with CPU kernels: `Weigh` in TPG's dialect, then `Stretch` and `Many`.
const std::vector<Operator>& sample_operators();

}  // namespace opwright::tensorrt
