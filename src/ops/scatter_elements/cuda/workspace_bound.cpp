#include "kernels/workspace_limit.hpp"
#include "ops/scatter_elements/kernels.hpp"

namespace opwright::scatter_elements_op {

std::size_t cuda_workspace_bound(const Call& largest, const Target& /*target*/) {
  return workspace_limit(largest);
}

}  // namespace opwright::scatter_elements_op
