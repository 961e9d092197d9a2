#pragma once

#include "cuda/policy.hpp"

namespace group_norm_op {

/// A rough time, which serves only to rank policies.
double estimate_us(const Problem& problem, const Policy& policy, const gpu::Properties& gpu,
                   const Costs& costs);

}  // namespace group_norm_op
