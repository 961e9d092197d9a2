#include "opwright/sdk/cuda/clear.hpp"
#include "opwright/sdk/cuda/launch.cuh"
#include "opwright/sdk/math.hpp"

namespace opwright::gpu {
namespace {

constexpr int kThreads = 256;

__global__ void clear(const Clear::Params params) {
  await_previous_kernel();
  if (grid_thread() < params.vectors) static_cast<uint4*>(params.memory)[grid_thread()] = {};
}

}  // namespace

Clear::Clear(std::size_t bytes, const Properties& gpu)
    : vectors_(ceil_div(bytes, kVectorBytes)),
      launch_(clear, {ceil_div(vectors_, kThreads), kThreads}, gpu) {}

}  // namespace opwright::gpu
