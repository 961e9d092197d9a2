// A group's statistics come from sums of its elements' distances from an *origin*.
//
// The first origin is 0, which keeps every merge a plain addition. If the mean then proves so far
// from the origin that the variance would cancel, the group is measured again about that mean.
#pragma once

#include <opwright/sdk/cuda/vector.cuh>

namespace group_norm_op {

struct alignas(8) Sums {
  __device__ void operator+=(const Sums& other) {
    distances += other.distances;
    squares += other.squares;
  }

  /// The total of each aligned run of `lanes` lanes, a power of two, in all of them.
  __device__ Sums across(int lanes) const {
    Sums total = *this;
#pragma unroll
    for (int distance = 1; distance < gpu::kWarpSize; distance *= 2) {
      const Sums other{__shfl_xor_sync(gpu::kAllLanes, total.distances, distance),
                       __shfl_xor_sync(gpu::kAllLanes, total.squares, distance)};
      if (distance < lanes) total += other;
    }
    return total;
  }

  float distances = 0;
  float squares = 0;
};

/// Kahan's summation, since a thread may see thousands of batches.
class RunningSums {
 public:
  __device__ const Sums& total() const { return total_; }

  __device__ void operator+=(const Sums& batch) {
    add(total_.distances, excess_.distances, batch.distances);
    add(total_.squares, excess_.squares, batch.squares);
  }

 private:
  __device__ static void add(float& total, float& excess, float value) {
    const float step = value - excess;
    const float next = total + step;
    excess = (next - total) - step;
    total = next;
  }

  Sums total_;
  Sums excess_;
};

struct alignas(16) Statistics {
  Statistics() = default;
  __device__ Statistics(const Sums& sums, float origin, float inverse_count, float epsilon)
      : origin(origin),
        offset(sums.distances * inverse_count),
        variance(fmaf(-offset, offset, sums.squares * inverse_count)),
        // An infinite variance would make every result a plausible beta.
        inverse_deviation(
            gpu::select(isfinite(variance), rsqrtf(fmaxf(variance, 0) + epsilon), NAN)) {}

  __device__ float mean() const { return origin + offset; }

  /// Whether measuring again about the mean would be better.
  template <typename T>
  __device__ bool is_rough() const {
    // The variance's rounding error grows by this ratio; these keep it a fifth of T's tolerance.
    constexpr float kMostOffsetSquaredOverVariance = sizeof(T) == 2 ? 1024 : 16;
    return isfinite(mean()) && mean() != origin &&
           !(isfinite(variance) && offset * offset <= kMostOffsetSquaredOverVariance * variance);
  }

  /// The mean in two parts, as one float cannot carry 10,000 to within 0.00001.
  float origin;
  float offset;
  float variance;
  float inverse_deviation;
};

}  // namespace group_norm_op
