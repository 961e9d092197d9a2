#pragma once

#include <optional>
#include <string>

#include "cuda/costs.hpp"
#include "cuda/params.hpp"

namespace deformable_convolution_op {

/// How the image and the weights are laid out for the fused kernel.
struct Staging {
  Staging(const Problem& problem, const TensorDesc& x);

  gpu::ChannelsLastCopy copy;
  Depth depth;
  std::int64_t weight_vectors;
};

struct FusedPolicy {
  std::int64_t tiles(const Problem& problem) const {
    return ceil_div(problem.sites(), tile.sites) * ceil_div(problem.group_outputs(), tile.outputs) *
           problem.groups;
  }
  int shared_bytes() const {
    return tile.operand_bytes() +
           table_footprints * tile.footprint_pitch() * int{sizeof(Footprint)};
  }
  std::int64_t partial_sums(const Problem& problem) const {
    return splits > 1 ? splits * problem.sites() * problem.out_channels : 0;
  }

  TileShape tile;
  int table_footprints;
  int splits;
};

std::string to_string(const FusedPolicy& policy);

std::size_t workspace_limit_of(const Tensors& tensors);

/// A rough time, which serves only to rank policies.
double estimate_us(const Problem& problem, const Staging& staging, const FusedPolicy& policy,
                   const gpu::Properties& gpu, const Costs& costs);

/// Nothing if the fused kernel cannot take the problem within that much workspace.
std::optional<FusedPolicy> choose_policy(const Problem& problem, const Staging& staging,
                                         std::size_t workspace_limit, const gpu::Properties& gpu,
                                         const Costs& costs, const Tunables& tunables);

}  // namespace deformable_convolution_op
