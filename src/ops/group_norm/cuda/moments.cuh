#pragma once

#include "kernels/cuda/launch.cuh"

namespace opwright::group_norm_op {

/// The sums of some values' distances from an origin. With the origin near their mean nothing
/// cancels, and the origin and the sum together carry a mean that one float could not.
struct alignas(16) Moments {
  __device__ float mean() const { return count > 0 ? origin + __fdividef(sum, count) : origin; }

  __device__ Moments about(float other) const {
    const float shift = origin - other;
    const float shifted_sum = fmaf(count, shift, sum);
    return {other, shifted_sum, fmaf(shift, sum + shifted_sum, squares), count};
  }

  __device__ Moments centred() const { return about(mean()); }

  /// Keeps this origin.
  __device__ Moments operator+(const Moments& other) const {
    const Moments moved = other.about(origin);
    return {origin, sum + moved.sum, squares + moved.squares, count + moved.count};
  }

  float origin = 0;
  float sum = 0;
  float squares = 0;
  float count = 0;
};

/// One thread's moments, which follow the mean as batches come in.
class RunningMoments {
 public:
  __device__ void start_at(float origin) { moments_.origin = origin; }
  __device__ const Moments& moments() const { return moments_; }

  /// Takes sums about the present origin.
  __device__ void add(float sum, float squares, float count) {
    const Moments next =
        Moments{moments_.origin, moments_.sum + sum, squares, moments_.count + count}.centred();
    // Kahan's summation, since a thread may see thousands of batches.
    const float step = next.squares - excess_;
    const float total = moments_.squares + step;
    excess_ = (total - moments_.squares) - step;
    moments_ = {next.origin, next.sum, total, next.count};
  }

 private:
  Moments moments_;
  float excess_ = 0;
};

// Summing n parts about the first one's mean loses up to log2(n) bits if that part is all
// outliers. A 16-bit result cannot show it; for float32 the sum is redone about the mean it gave.
template <typename T>
inline constexpr bool kSumsTwice = sizeof(T) > 2;

template <typename T>
__device__ Moments merge(const Moments& a, const Moments& b) {
  if (a.count == 0) return b;
  return kSumsTwice<T> ? a.about((a + b).mean()) + b : a + b;
}

/// Merges within each aligned run of `lanes` lanes, whose first must not be empty unless all are.
template <typename T>
__device__ Moments merge_lanes(const Moments& own, int lanes) {
  const auto total_about = [&](float origin) {
    Moments total = own.about(origin);
#pragma unroll
    for (int distance = 1; distance < gpu::kWarpSize; distance *= 2) {
      if (distance >= lanes) break;
      total.sum += __shfl_xor_sync(gpu::kAllLanes, total.sum, distance);
      total.squares += __shfl_xor_sync(gpu::kAllLanes, total.squares, distance);
      total.count += __shfl_xor_sync(gpu::kAllLanes, total.count, distance);
    }
    return total;
  };
  const Moments total = total_about(__shfl_sync(gpu::kAllLanes, own.origin, 0, lanes));
  return (kSumsTwice<T> ? total_about(total.mean()) : total).centred();
}

/// The mean is origin + offset.
struct alignas(16) Statistics {
  __device__ static Statistics of(const Moments& moments, float epsilon) {
    const float offset = __fdividef(moments.sum, moments.count);
    const float variance = __fdividef(moments.squares, moments.count) - offset * offset;
    // An infinite variance would make every result a plausible beta.
    return {moments.origin, offset,
            isfinite(variance) ? rsqrtf(fmaxf(variance, 0) + epsilon) : NAN};
  }

  float origin;
  float offset;
  float inverse_deviation;
};

}  // namespace opwright::group_norm_op
