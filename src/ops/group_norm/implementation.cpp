#include "ops/group_norm/kernels.hpp"

namespace opwright::group_norm_op {

Implementation implementation() {
  Implementation code;
  code.plan_cpu = plan_cpu;
  code.cpu_policies = cpu_policies();
  code.reference = reference;

  if constexpr (OPWRIGHT_HAS_CUDA) {
    code.plan_cuda = plan_cuda;
    code.cuda_workspace_bound = cuda_workspace_bound;
    code.cuda_policies = cuda_policies();
  }
  return code;
}

}  // namespace opwright::group_norm_op
