#pragma once

#include "cuda/params.hpp"

namespace group_norm_op {

std::unique_ptr<Plan> cuda_plan(const Problem& problem, Result result, const Target& target);

}  // namespace group_norm_op
