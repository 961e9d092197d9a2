// The group-norm kernel. params.hpp explains its terms.
#pragma once

#include "cuda/agent.cuh"
#include "cuda/column_tile.cuh"
#include "cuda/group_tiles.cuh"
#include "cuda/merger.cuh"

namespace group_norm_op {

template <typename Tile, bool kAdds>
__device__ void normalise_rough_slab(const Params& params, const Share& share,
                                     const gpu::Ticket& ticket) {
  SlabAgent<Tile, kAdds, true> agent(params, share);
  const Merger<typename Tile::Element> merge(params, share, agent.tile());
#pragma unroll 1
  for (int pass = 1; pass < kMaxPasses; ++pass) {
    agent.measure([] {});
    if (!merge(pass, ticket)) break;
  }
  agent.normalise();
}

template <typename Tile, bool kAdds>
__global__ void __launch_bounds__(kMaxThreads, 1)
    group_norm(const __grid_constant__ Params params) {
  __shared__ gpu::Ticket ticket;
  const auto [team, rank] = params.team_size.divide(blockIdx.x);
  for (std::int64_t slab = team; slab < params.slabs; slab += params.teams) {
    const Share share(params, slab, rank);
    SlabAgent<Tile, kAdds, false> agent(params, share);
    // As late as can be, since the set-up above reads no memory.
    if (slab == team) gpu::await_previous_kernel();

    // All else is asked for or worked out while X is on its way, and used once X is measured.
    const bool takes_ticket =
        params.team_size.value() > 1 && slab == team && threadIdx.x == blockDim.x - 1;
    gpu::Ticket taken{};
    AffineStager affine;
    Merger<typename Tile::Element> merge;
    agent.measure([&] {
      affine = {params, agent.tile().staged_channels()};
      if (takes_ticket) taken = gpu::take_ticket(params.mailbox);
      merge = {params, share, agent.tile()};
    });
    affine.stage();
    if (takes_ticket) ticket = taken;

    if (!merge(0, ticket)) {
      agent.normalise();
    } else {
      normalise_rough_slab<Tile, kAdds>(params, share, ticket);
    }
    if (slab + params.teams < params.slabs) __syncthreads();  // The next slab reuses shared memory.
  }
}

template <typename T>
gpu::KernelFunction<Params> kernel_for(Tiling tiling, int vector_bytes, bool adds) {
  const auto pick = [&]<typename Tile>(std::type_identity<Tile>) {
    return adds ? group_norm<Tile, true> : group_norm<Tile, false>;
  };
  constexpr int kWide = gpu::kVectorSize<T>;
  if (tiling == Tiling::general) return pick(std::type_identity<GeneralTile<T>>{});
  if (tiling == Tiling::planes) {
    return vector_bytes == gpu::kVectorBytes ? pick(std::type_identity<PlaneTile<T, kWide>>{})
                                             : pick(std::type_identity<PlaneTile<T, 1>>{});
  }
  if (vector_bytes == gpu::kVectorBytes) return pick(std::type_identity<ColumnTile<T, kWide>>{});
  return vector_bytes == 4 ? pick(std::type_identity<ColumnTile<T, 4 / sizeof(T)>>{})
                           : pick(std::type_identity<ColumnTile<T, 1>>{});
}

}  // namespace group_norm_op
