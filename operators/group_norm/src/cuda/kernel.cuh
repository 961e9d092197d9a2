// The group-norm kernel. params.hpp explains its terms.
#pragma once

#include "cuda/agent.cuh"
#include "cuda/column_tile.cuh"
#include "cuda/group_tiles.cuh"
#include "cuda/merger.cuh"
#include "moments.hpp"

namespace group_norm_op {

/// Takes the place of normalising. Every block of a team has the same statistics.
__device__ inline void store_moments(const Params& params, const Share& share) {
  if (share.rank > 0 || threadIdx.x >= share.groups) return;
  const Statistics found = statistics(params)[threadIdx.x];
  const std::int64_t group = share.sample * params.problem.groups + share.first_group + threadIdx.x;
  const float mean = found.mean();
  static_cast<StoredMoments*>(params.pointers.y)[group] = {
      static_cast<float>(params.group_channels * params.problem.pixels), mean,
      (found.origin - mean) + found.offset, found.variance};
}

template <Result kResult, typename Agent>
__device__ void finish(const Params& params, const Share& share, Agent& agent) {
  if constexpr (kResult == Result::normalised) {
    agent.normalise();
  } else {
    store_moments(params, share);
  }
}

template <typename Tile, bool kAdds, Result kResult>
__device__ void finish_rough_slab(const Params& params, const Share& share,
                                  const gpu::Ticket& ticket) {
  SlabAgent<Tile, kAdds, true> agent(params, share);
  const Merger<typename Tile::Element> merge(params, share, agent.tile());
#pragma unroll 1
  for (int pass = 1; pass < kMaxPasses; ++pass) {
    agent.measure([] {});
    if (!merge(pass, ticket)) break;
  }
  finish<kResult>(params, share, agent);
}

template <typename Tile, bool kAdds, Result kResult>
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
      if constexpr (kResult == Result::normalised)
        affine = {params, agent.tile().staged_channels()};
      if (takes_ticket) taken = gpu::take_ticket(params.mailbox);
      merge = {params, share, agent.tile()};
    });
    if constexpr (kResult == Result::normalised) affine.stage();
    if (takes_ticket) ticket = taken;

    if (!merge(0, ticket)) {
      finish<kResult>(params, share, agent);
    } else {
      finish_rough_slab<Tile, kAdds, kResult>(params, share, ticket);
    }
    if (slab + params.teams < params.slabs) __syncthreads();  // The next slab reuses shared memory.
  }
}

template <typename T, Result kResult>
gpu::KernelFunction<Params> kernel_for(Tiling tiling, int vector_bytes, bool adds) {
  const auto pick = [&]<typename Tile>(std::type_identity<Tile>) {
    return adds ? group_norm<Tile, true, kResult> : group_norm<Tile, false, kResult>;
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
