// Reading the pixels of a Footprint, a vector of channels at a time.
#pragma once

#include "opwright/sdk/bilinear.hpp"
#include "opwright/sdk/cuda/vector.cuh"

namespace opwright::gpu {

/// `first + index * stride` in one instruction, for a stride of less than 4 GiB.
template <typename T>
__device__ const T* strided(const T* first, unsigned index, unsigned stride) {
  const unsigned stride_bytes = stride * unsigned{sizeof(T)};
  return reinterpret_cast<const T*>(reinterpret_cast<const char*>(first) +
                                    std::uint64_t{index} * stride_bytes);
}

/// Loading is apart from blending, so that other work can hide its latency.
template <typename T, int N = kVectorSize<T>>
class Corners {
 public:
  Corners() = default;
  /// The pixel with the index i starts at `image + i * stride`. A sample outside the image reads
  /// the one with the index 0, which is quicker than not to, so that pixel must exist.
  __device__ Corners(const T* image, unsigned stride, Footprint::Indices indices)
      : is_inside_(indices.is_inside()) {
    indices.of[0] = max(indices.of[0], 0);
#pragma unroll
    for (int corner = 0; corner < 4; ++corner) {
      pixels_[corner] = Vector<T, N>::load(strided(image, indices.of[corner], stride));
      // The compiler would otherwise move the load into the branch that uses it.
#pragma unroll
      for (auto& word : pixels_[corner].words) word = settled(word);
    }
  }

  __device__ void add_to(float (&sums)[N], const Footprint::Weights weights) const {
    if (!is_inside_) return;
#pragma unroll
    for (int corner = 0; corner < 4; ++corner) {
#pragma unroll
      for (int lane = 0; lane < N; ++lane) sums[lane] += weights.of[corner] * pixels_[corner][lane];
    }
  }

  /// The sample alone, rounded to T.
  __device__ Vector<T, N> blended(const Footprint::Weights weights) const {
    if (!is_inside_) return {};
    return Vector<T, N>::rounded([&](int lane) {
      return weights.of[0] * pixels_[0][lane] + weights.of[1] * pixels_[1][lane] +
             weights.of[2] * pixels_[2][lane] + weights.of[3] * pixels_[3][lane];
    });
  }

 private:
  bool is_inside_;
  Vector<T, N> pixels_[4];
};

}  // namespace opwright::gpu
