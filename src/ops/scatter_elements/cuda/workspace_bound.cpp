#include "ops/scatter_elements/kernels.hpp"

namespace opwright::scatter_elements_op {

// What every policy keeps within: twice the call's tensors and a megabyte.
std::size_t cuda_workspace_bound(const Call& largest, const Target& /*target*/) {
  std::size_t bytes = 0;
  for (const auto* tensors : {&largest.inputs, &largest.outputs}) {
    for (const std::optional<TensorDesc>& tensor : *tensors) {
      bytes += tensor ? tensor->storage_bytes() : 0;
    }
  }
  return 2 * bytes + (1 << 20);
}

}  // namespace opwright::scatter_elements_op
