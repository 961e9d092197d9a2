#include <algorithm>

#include "opwright/sdk/cuda/check.hpp"
#include "opwright/sdk/math.hpp"
#include "testing/floor.hpp"

namespace opwright::gpu {
namespace {

constexpr int kThreads = 256;
constexpr int kVectorsPerThread = 2;

__global__ void __launch_bounds__(kThreads)
    move_vectors(const uint4* __restrict__ from, std::size_t reads, uint4* __restrict__ to,
                 std::size_t writes) {
  const std::size_t first = std::size_t{blockIdx.x} * kThreads * kVectorsPerThread + threadIdx.x;
  uint4 vectors[kVectorsPerThread] = {};
#pragma unroll
  for (int i = 0; i < kVectorsPerThread; ++i) {
    if (first + i * kThreads < reads) vectors[i] = from[first + i * kThreads];
  }
  unsigned digest = 0;
#pragma unroll
  for (int i = 0; i < kVectorsPerThread; ++i) {
    if (first + i * kThreads < writes) to[first + i * kThreads] = vectors[i];
    digest ^= vectors[i].x ^ vectors[i].y ^ vectors[i].z ^ vectors[i].w;
  }
  // All but never true, yet it keeps the loads that no store needs.
  if (digest == 0x9E3779B9 && writes > 0) to->x = digest;
}

}  // namespace

void move_bytes(std::span<const std::byte> from, std::span<std::byte> to, Stream stream) {
  const std::size_t reads = from.size() / kFloorVectorBytes;
  const std::size_t writes = to.size() / kFloorVectorBytes;
  const std::size_t blocks =
      ceil_div(std::max({reads, writes, std::size_t{1}}), kThreads * kVectorsPerThread);
  move_vectors<<<blocks, kThreads, 0, stream>>>(reinterpret_cast<const uint4*>(from.data()), reads,
                                                reinterpret_cast<uint4*>(to.data()), writes);
  check(cudaGetLastError(), "launch the floor");
}

}  // namespace opwright::gpu
