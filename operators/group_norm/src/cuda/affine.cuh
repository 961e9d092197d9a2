// gamma and beta, and their way into shared memory.
#pragma once

#include <opwright/sdk/cuda/vector.cuh>

#include "cuda/params.hpp"

namespace group_norm_op {

/// Of one channel; halved if SiLU follows, since that is how it takes its input.
struct alignas(8) Affine {
  float gamma;
  float beta;
};

/// Making one starts the loads, and get() waits for them.
class AffineLoad {
 public:
  AffineLoad() = default;
  __device__ AffineLoad(const Params& params, std::int64_t channel)
      : gamma_(params.pointers.gamma, params.problem.gamma_dtype, channel, 1),
        beta_(params.pointers.beta, params.problem.beta_dtype, channel, 0),
        factor_(params.problem.silu ? 0.5F : 1.0F) {}

  __device__ Affine get() const { return {factor_ * gamma_.value(), factor_ * beta_.value()}; }

 private:
  gpu::AnyFloat gamma_;
  gpu::AnyFloat beta_;
  float factor_;
};

__device__ inline Affine* staged_affine(const Params& params) {
  return gpu::shared_memory<Affine>(params.affine_offset);
}

struct Channels {
  std::int64_t first;
  int count;
};

/// A thread stages adjacent channels, so that loading its first brings the others into L1.
class AffineStager {
 public:
  AffineStager() = default;
  __device__ AffineStager(const Params& params, Channels channels)
      : params_(&params),
        channels_(channels),
        first_(params, channels.first + (begin() < channels.count ? begin() : 0)) {}

  __device__ void stage() const {
    if (begin() >= channels_.count) return;
    staged_affine(*params_)[begin()] = first_.get();
    const int end = min(begin() + params_->staged_channels_per_thread, channels_.count);
#pragma unroll 1
    for (int channel = begin() + 1; channel < end; ++channel) {
      staged_affine(*params_)[channel] = AffineLoad(*params_, channels_.first + channel).get();
    }
  }

 private:
  __device__ int begin() const { return threadIdx.x * params_->staged_channels_per_thread; }

  const Params* params_;
  Channels channels_;
  AffineLoad first_;
};

}  // namespace group_norm_op
