#pragma once

#include <memory>
#include <vector>

#include "opwright/kernel.hpp"

namespace opwright::scatter_elements_op {

void reference(const Call& call, Views inputs, Views outputs);
std::optional<ValueRange> input_range(const Call& call, std::size_t input);

std::unique_ptr<Kernel> plan_cpu(const Call& call, const Target& target);
std::vector<Tunables> cpu_policies();

/// Only in a build with CUDA.
std::unique_ptr<Kernel> plan_cuda(const Call& call, const Target& target);
std::size_t cuda_workspace_bound(const Call& largest, const Target& target);
std::vector<Tunables> cuda_policies();

}  // namespace opwright::scatter_elements_op
