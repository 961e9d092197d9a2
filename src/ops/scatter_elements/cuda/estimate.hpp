// Rough times for each policy, which serve only to rank them.
#pragma once

#include "ops/scatter_elements/cuda/policy.hpp"

namespace opwright::scatter_elements_op {

double estimate_ns(const Job& job, const SpreadPolicy& policy);
double estimate_ns(const Job& job, const TilePolicy& policy);
double estimate_ns(const Job& job, const RowPolicy& policy);

}  // namespace opwright::scatter_elements_op
