#include "ops/scatter_elements/kernels.hpp"

namespace opwright::scatter_elements_op {

Implementation implementation() {
  Implementation code;
  code.plan_cpu = plan_cpu;
  code.cpu_policies = cpu_policies();
  code.reference = reference;
  code.input_range = input_range;

  if constexpr (OPWRIGHT_HAS_CUDA) {
    code.plan_cuda = plan_cuda;
    code.cuda_workspace_bound = cuda_workspace_bound;
    code.cuda_policies = cuda_policies();
  }
  return code;
}

}  // namespace opwright::scatter_elements_op
