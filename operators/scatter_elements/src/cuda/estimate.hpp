// About how long a job takes under each policy, to rank them.
#pragma once

#include "cuda/policy.hpp"

namespace scatter_elements_op {

double estimate_ns(const Job& job, const SpreadPolicy& policy);
double estimate_ns(const Job& job, const TilePolicy& policy);
double estimate_ns(const Job& job, const RowPolicy& policy);
double estimate_ns(const Job& job, const SortPolicy& policy);

}  // namespace scatter_elements_op
