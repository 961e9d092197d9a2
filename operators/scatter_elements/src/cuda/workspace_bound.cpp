#include "problem.hpp"

namespace scatter_elements_op {

std::size_t workspace_bound(const Tensors& largest, const Attributes& /*attributes*/,
                            Device /*device*/) {
  return workspace_limit_of(largest);
}

}  // namespace scatter_elements_op
