// Conveniences for the CUDA function of a generated project.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "opwright/plugin.hpp"

namespace opwright {

/// As `dispatch_float`, but with CUDA's types: float, __half and __nv_bfloat16.
template <typename Body>
void dispatch_cuda_float(DType dtype, Body&& body) {
  if (dtype == DType::float32) return body(std::type_identity<float>{});
  if (dtype == DType::float16) return body(std::type_identity<__half>{});
  if (dtype == DType::bfloat16) return body(std::type_identity<__nv_bfloat16>{});
  detail::refuse_dtype(dtype);
}

inline constexpr int kBlockThreads = 256;

/// The grid that gives each of `count` elements a thread, in blocks of kBlockThreads.
inline unsigned blocks_for(std::int64_t count) {
  return static_cast<unsigned>(std::max<std::int64_t>(count + kBlockThreads - 1, kBlockThreads) /
                               kBlockThreads);
}

/// This thread's element, which may be past the last.
__device__ inline std::int64_t thread_index() {
  return std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

namespace detail {
template <typename Body>
__global__ void run_each_index(std::int64_t count, Body body) {
  if (const std::int64_t i = thread_index(); i < count) body(i);
}
}  // namespace detail

/// As `for_each_index`, on the context's stream. `body` is copied to the GPU, and its call operator
/// must be able to run there.
template <typename Body>
void launch_for_each_index(const Context& context, std::int64_t count, const Body& body) {
  detail::run_each_index<<<blocks_for(count), kBlockThreads, 0, context.stream>>>(count, body);
}

}  // namespace opwright
