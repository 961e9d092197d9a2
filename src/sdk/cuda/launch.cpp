#include "opwright/sdk/cuda/launch.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "core/cuda_driver.hpp"
#include "core/fail.hpp"
#include "opwright/sdk/cuda/check.hpp"
#include "opwright/sdk/math.hpp"
#include "opwright/sdk/tunables.hpp"

namespace opwright::gpu {

Properties properties_for(const Target& target) {
  Properties gpu = properties(target.device.index);
  const auto wanted = int_tunable(target.tunables, "COMPUTE_CAPABILITY");
  if (!wanted || *wanted >= gpu.compute_capability) return gpu;

  // The least that any GPU of that generation has.
  const bool is_turing = *wanted < 80;
  gpu.compute_capability = static_cast<int>(*wanted);
  gpu.threads_per_multiprocessor = is_turing ? 1024 : 1536;
  gpu.shared_bytes_per_block = (is_turing ? 64 : 99) * 1024;
  gpu.shared_bytes_per_multiprocessor = (is_turing ? 64 : 100) * 1024;
  return gpu;
}

int block_threads(const Tunables& tunables, int preferred, int limit) {
  const std::int64_t wanted = int_tunable(tunables, "WORKGROUP_SIZE").value_or(preferred);
  return static_cast<int>(round_up(std::clamp<std::int64_t>(wanted, 1, limit), kWarpSize));
}

namespace detail {
namespace {

void check_grid(const LaunchShape& shape) {
  if (shape.blocks > std::numeric_limits<int>::max())
    refuse("the call needs {} blocks, which is more than a GPU can launch", shape.blocks);
}

}  // namespace

UntypedLaunch::UntypedLaunch(const void* function, LaunchShape shape, const Properties& gpu)
    : shape_(shape) {
  check_grid(shape);
  const RelaxedCapture relaxed;
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, function), "load a kernel for this GPU");
  cudaKernel_t kernel = nullptr;
  check(cudaGetKernel(&kernel, function), "load a kernel for this GPU");
  kernel_ = kernel;
  // Code built for an older GPU lacks the wait that makes an early start safe.
  overlaps_ = std::min(gpu.compute_capability, attributes.ptxVersion) >= 90;

  if (shape.shared_bytes > attributes.maxDynamicSharedSizeBytes) {
    // The limit belongs to the function, so every plan must raise it to the same value.
    int device = 0;
    check(cudaGetDevice(&device), "find the current GPU");
    const int limit =
        properties(device).shared_bytes_per_block - static_cast<int>(attributes.sharedSizeBytes);
    check(cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize, limit),
          "give a kernel more shared memory");
  }
}

// The driver is called directly, since the runtime would look the kernel up again at each launch.
void UntypedLaunch::operator()(const void* params, Stream stream, const LaunchShape& shape) const {
  if (shape.blocks == 0) return;
  check_grid(shape);
  std::array<CUlaunchAttribute, 2> attributes{};
  unsigned count = 0;
  if (overlaps_) {
    attributes[count].id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    attributes[count++].value.programmaticStreamSerializationAllowed = 1;
  }
  if (shape.cooperative) {
    attributes[count].id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
    attributes[count++].value.cooperative = 1;
  }
  const CUlaunchConfig config{.gridDimX = static_cast<unsigned>(shape.blocks),
                              .gridDimY = 1,
                              .gridDimZ = 1,
                              .blockDimX = static_cast<unsigned>(shape.threads),
                              .blockDimY = 1,
                              .blockDimZ = 1,
                              .sharedMemBytes = static_cast<unsigned>(shape.shared_bytes),
                              .hStream = stream,
                              .attrs = attributes.data(),
                              .numAttrs = count};
  void* argument = const_cast<void*>(params);
  const auto function = static_cast<CUfunction>(kernel_);
  check(OPWRIGHT_DRIVER(cuLaunchKernelEx)(&config, function, &argument, nullptr),
        "launch a kernel");
}

}  // namespace detail
}  // namespace opwright::gpu
