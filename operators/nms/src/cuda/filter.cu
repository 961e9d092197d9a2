#include <opwright/sdk/cuda/vector.cuh>

#include "cuda/params.hpp"
#include "cuda/scan.cuh"

namespace nms_op {
namespace {

template <typename T>
__global__ __launch_bounds__(FilterParams::kThreads) void filter(const FilterParams params) {
  constexpr int kSize = gpu::kVectorSize<T>;
  constexpr int kVectors = FilterParams::kThreadVectors;
  gpu::await_previous_kernel();
  const Problem& problem = params.problem;
  const int length = problem.scores();
  const auto [image, part] = params.image_blocks.divide(blockIdx.x);
  const T* scores = static_cast<const T*>(params.scores) + std::int64_t{image} * length;

  // Vectors are aligned, so the first and the last may reach outside the image's scores.
  const auto lead = static_cast<int>(reinterpret_cast<std::uintptr_t>(scores) / sizeof(T) % kSize);
  const int start = (part * kVectors * FilterParams::kThreads + threadIdx.x) * kSize - lead;
  const auto first_of = [&](int vector) { return start + vector * FilterParams::kThreads * kSize; };
  gpu::Vector<T> values[kVectors];
#pragma unroll
  for (int vector = 0; vector < kVectors; ++vector) {
    const int first = first_of(vector);
    if (first >= 0 && first + kSize <= length) {
      values[vector] = gpu::Vector<T>::load(scores + first);
    } else {
      values[vector] = gpu::Vector<T>::of([&](int lane) {
        return first + lane >= 0 && first + lane < length ? scores[first + lane]
                                                          : gpu::narrow<T>(NAN);
      });
    }
  }

  unsigned passes = 0;
#pragma unroll
  for (int bit = 0; bit < kVectors * kSize; ++bit) {
    if (values[bit / kSize][bit % kSize] >= problem.least_score) passes |= 1U << bit;
  }
  const auto index_at = [&](int bit) { return first_of(bit / kSize) + bit % kSize; };
  for (unsigned left = problem.background_class >= 0 ? passes : 0; left != 0; left &= left - 1) {
    const int bit = __ffs(left) - 1;
    if (params.classes.divide(index_at(bit)).remainder == problem.background_class)
      passes ^= 1U << bit;
  }

  Key* to =
      params.keys + std::int64_t{image} * length + reserve(params.counts + image, __popc(passes));
  if (passes == 0) return;
#pragma unroll
  for (int bit = 0; bit < kVectors * kSize; ++bit) {
    if ((passes >> bit & 1) != 0) *to++ = key_of(values[bit / kSize][bit % kSize], index_at(bit));
  }
}

}  // namespace

gpu::KernelFunction<FilterParams> filter_kernel(DType dtype) {
  return dispatch_float(dtype, []<typename T>(std::type_identity<T>) { return filter<T>; });
}

}  // namespace nms_op
