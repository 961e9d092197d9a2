// The two ways in which the fused kernel finds a step's footprints. A thread gathers the same
// vector of a step, for kItems sites. `prepare` names the next step, and `advance` moves on to it.
#pragma once

#include <opwright/sdk/cuda/shared_array.cuh>

#include "cuda/displacement.cuh"
#include "cuda/params.hpp"

namespace deformable_convolution_op {

/// Where a block's work starts.
struct Origin {
  std::int64_t site;
  /// Among the vectors of a pixel.
  int vector;
};

/// Neighbouring threads gather neighbouring vectors, as the image lies.
__device__ inline int own_vector() { return threadIdx.x % Depth::kStepVectors; }
inline constexpr int kItemRows = FusedParams::kThreads / Depth::kStepVectors;
__device__ inline int own_row(int item) {
  return item * kItemRows + threadIdx.x / Depth::kStepVectors;
}

/// Past the last site, it is the last.
__device__ inline Site site_at(const FusedParams& params, std::int64_t index) {
  return params.sites[min(index, params.problem.sites() - 1)];
}

/// Its indices count the vectors of all prepared images.
__device__ inline PixelGrid grid_of(const FusedParams& params, const Site& site) {
  const Problem& problem = params.problem;
  return {problem.rows.extent, problem.columns.extent,
          static_cast<int>(site.image) * problem.image_pixels() * params.pixel_vectors,
          params.pixel_vectors};
}

/// Works out every footprint once, into shared memory. The block must synchronise before it is
/// used.
template <typename T, int kSites>
class FootprintTable {
 public:
  __device__ FootprintTable(const FusedParams& params, Origin origin, int shared_offset)
      : params_(params),
        first_group_(params.offset_group_vectors.divide(origin.vector).quotient),
        indices_(shared_offset),
        weights_(shared_offset +
                 params.table_footprints * kPitch * int{sizeof(Footprint::Indices)}) {
    constexpr int kStride = FusedParams::kThreads / kSites;
    constexpr int kInFlight = kSites == 64 ? 3 : 5;
    // Neighbouring threads take neighbouring sites, as the offsets lie.
    const int column = threadIdx.x % kSites;
    const Site site = site_at(params, origin.site + column);
    const int count = params.table_footprints;
#pragma unroll 1
    for (int first = threadIdx.x / kSites; first < count; first += kInFlight * kStride) {
      Displacement<T> displacements[kInFlight];
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) {
        displacements[k] = {params.problem, params.pointers, site,
                            tap_of(min(first + k * kStride, count - 1))};
      }
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) {
        if (first + k * kStride >= count) break;
        const Footprint footprint = displacements[k].footprint(grid_of(params, site));
        indices_[(first + k * kStride) * kPitch + column] = footprint.indices;
        weights_[(first + k * kStride) * kPitch + column] = footprint.weights;
      }
    }
  }

  __device__ void prepare(int vector, const Depth::Position& at) {
    const int group = params_.offset_group_vectors.divide(vector).quotient - first_group_;
    next_row_ = (group * params_.depth.taps.value() + at.tap) * kPitch + own_row(0);
  }
  __device__ void advance() { row_ = next_row_; }
  __device__ Footprint::Indices indices(int item) const {
    return indices_[row_ + item * kItemRows];
  }
  __device__ Footprint::Weights weights(int item) const {
    return weights_[row_ + item * kItemRows];
  }

 private:
  static constexpr int kPitch = TileShape{kSites}.footprint_pitch();

  __device__ Tap tap_of(int footprint) const {
    const auto [group, tap] = params_.depth.taps.divide(footprint);
    const auto [row, column] = params_.depth.tap_columns.divide(tap);
    return {min(first_group_ + group, params_.problem.offset_groups - 1), row, column};
  }

  const FusedParams& params_;
  int first_group_;
  gpu::SharedArray<Footprint::Indices> indices_;
  gpu::SharedArray<Footprint::Weights> weights_;
  int next_row_ = 0;
  int row_ = 0;
};

/// Works out each footprint when it is needed, from offsets that were loaded a step before.
template <typename T, int kSites>
class FootprintStream {
 public:
  __device__ FootprintStream(const FusedParams& params, Origin origin, int /*shared_offset*/)
      : params_(params) {
#pragma unroll
    for (int item = 0; item < kItems; ++item)
      sites_[item] = site_at(params, origin.site + own_row(item));
  }

  __device__ void prepare(int vector, const Depth::Position& at) {
    const Tap tap{params_.offset_group_vectors.divide(vector).quotient, at.tap_row, at.tap_column};
#pragma unroll
    for (int item = 0; item < kItems; ++item)
      next_[item] = {params_.problem, params_.pointers, sites_[item], tap};
  }
  __device__ void advance() {
#pragma unroll
    for (int item = 0; item < kItems; ++item)
      footprints_[item] = next_[item].footprint(grid_of(params_, sites_[item]));
  }
  __device__ Footprint::Indices indices(int item) const { return footprints_[item].indices; }
  __device__ Footprint::Weights weights(int item) const { return footprints_[item].weights; }

 private:
  static constexpr int kItems = kSites * Depth::kStepVectors / FusedParams::kThreads;

  const FusedParams& params_;
  Site sites_[kItems];
  Displacement<T> next_[kItems];
  Footprint footprints_[kItems];
};

}  // namespace deformable_convolution_op
