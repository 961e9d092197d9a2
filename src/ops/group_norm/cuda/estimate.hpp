#pragma once

#include "ops/group_norm/cuda/policy.hpp"

namespace opwright::group_norm_op {

/// A rough time, which serves only to rank policies.
double estimate_us(const Problem& problem, const Policy& policy, const gpu::Properties& gpu);

}  // namespace opwright::group_norm_op
