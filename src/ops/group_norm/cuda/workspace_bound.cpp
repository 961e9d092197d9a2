#include "ops/group_norm/kernels.hpp"

namespace opwright::group_norm_op {

// The workspace holds two records for each group in each block of a team. Teams are made either
// to fill the GPU, which takes a fixed number of blocks, or to give each block all that it can
// hold.
std::size_t cuda_workspace_bound(const Call& largest, const Target& /*target*/) {
  constexpr std::size_t kToFillTheGpu = 4 << 20;
  return kToFillTheGpu + largest.inputs[0].value_or(TensorDesc()).storage_bytes() / 8;
}

}  // namespace opwright::group_norm_op
