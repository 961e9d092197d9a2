#include "fused/normaliser.hpp"

namespace {

// The exchange holds two records for each group in each block of a team. Teams are made either
// to fill the GPU, which takes a fixed number of blocks, or to give each block all that it can
// hold.
std::size_t exchange_bound(const opwright::TensorDesc& x) {
  constexpr std::size_t kToFillTheGpu = 4 << 20;
  return kToFillTheGpu + x.storage_bytes() / 8;
}

}  // namespace

std::size_t group_norm_op::workspace_bound(const Tensors& largest, const Attributes& /*attributes*/,
                                           Device /*device*/) {
  return exchange_bound(largest.x);
}

// Each channel of each sample has an entry in the table, and each group its moments.
std::size_t fused_norm_op::workspace_bound(const Tensors& largest, const Attributes& attributes,
                                           Device /*device*/) {
  const Dims& shape = largest.x.shape;
  const auto channels =
      static_cast<std::size_t>(shape[attributes.channels_last == 1 ? shape.size() - 1 : 1]);
  const auto groups = static_cast<std::size_t>(attributes.groups.value_or(0));
  const std::size_t samples = groups > 0 ? shape[0] : 1;
  return (groups > 0 ? exchange_bound(largest.x) : 0) + 5 * kWorkspaceAlignment +
         samples * (channels * sizeof(Normaliser) + groups * sizeof(StoredMoments));
}
