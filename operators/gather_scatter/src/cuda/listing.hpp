#pragma once

#include <array>

#include <opwright/sdk/cuda/clear.hpp>
#include <opwright/sdk/workspace.hpp>

#include "cuda/policy.hpp"

namespace gather_scatter_op {

/// The launches that list the edges by target.
class Listing {
 public:
  Listing(const Problem& problem, const Policy& policy, const gpu::Properties& gpu,
          WorkspaceLayout& workspace);

  Lists operator()(const Pointers& pointers, const Context& context) const;

 private:
  void bucket(ListParams params, const Context& context) const;
  void sort(ListParams params, const Context& context) const;

  Problem problem_;
  Policy policy_;
  /// The Tally, and then the counts.
  WorkspaceArray<int> cleared_;
  WorkspaceArray<int> buckets_;
  WorkspaceArray<int> spills_;
  WorkspaceArray<int> starts_;
  WorkspaceArray<int> owners_;
  gpu::Clear clear_;

  WorkspaceArray<int> ranks_;
  gpu::Launch<ListParams> fill_buckets_;
  gpu::Launch<ListParams> reserve_spills_;
  gpu::Launch<ListParams> fill_spills_;

  int key_bits_;
  std::array<WorkspaceArray<unsigned>, 4> sort_buffers_;
  WorkspaceArray<std::byte> sort_scratch_;
  gpu::Launch<ListParams> make_keys_;
  gpu::Launch<ListParams> list_sorted_;
};

/// For a kernel that strides over its work, so that it costs little when there is none.
inline gpu::LaunchShape striding_shape(std::int64_t items, const gpu::Properties& gpu) {
  return {std::min(ceil_div(items, kThreads), gpu::resident_blocks(gpu, kThreads)), kThreads};
}

}  // namespace gather_scatter_op
