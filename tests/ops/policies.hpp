#pragma once

#include <vector>

#include "opwright/operator.hpp"

namespace opwright {

/// Tunables that between them reach every launch policy of a built-in operator on small problems.
/// Most are too slow to be candidates.
std::vector<Tunables> stress_policies(const Operator& op, Device device);

}  // namespace opwright
