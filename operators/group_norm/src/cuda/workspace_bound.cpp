#include "problem.hpp"

namespace group_norm_op {

// The workspace holds two records for each group in each block of a team. Teams are made either
// to fill the GPU, which takes a fixed number of blocks, or to give each block all that it can
// hold.
std::size_t workspace_bound(const Tensors& largest, const Attributes& /*attributes*/,
                            Device /*device*/) {
  constexpr std::size_t kToFillTheGpu = 4 << 20;
  return kToFillTheGpu + largest.x.storage_bytes() / 8;
}

}  // namespace group_norm_op
