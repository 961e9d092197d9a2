// About how long a job takes under each policy, to rank them.
#pragma once

#include "ops/scatter_elements/cuda/policy.hpp"

namespace opwright::scatter_elements_op {

double estimate_ns(const Job& job, const SpreadPolicy& policy);
double estimate_ns(const Job& job, const TilePolicy& policy);
double estimate_ns(const Job& job, const RowPolicy& policy);
double estimate_ns(const Job& job, const SortPolicy& policy);

}  // namespace opwright::scatter_elements_op
