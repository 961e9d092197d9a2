#include "opwright/sdk/cuda/launch.hpp"

#include <algorithm>
#include <array>
#include <limits>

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

UntypedLaunch::UntypedLaunch(const void* function, LaunchShape shape, const Properties& gpu)
    : function_(function), shape_(shape) {
  if (shape.blocks > std::numeric_limits<int>::max()) {
    refuse("the call needs {} blocks, which is more than a GPU can launch", shape.blocks);
  }
  const RelaxedCapture relaxed;
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, function), "load a kernel for this GPU");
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

void UntypedLaunch::operator()(const void* params, Stream stream) const {
  if (shape_.blocks == 0) return;
  std::array<cudaLaunchAttribute, 2> attributes{};
  unsigned count = 0;
  if (overlaps_) {
    attributes[count].id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attributes[count++].val.programmaticStreamSerializationAllowed = 1;
  }
  if (shape_.cooperative) {
    attributes[count].id = cudaLaunchAttributeCooperative;
    attributes[count++].val.cooperative = 1;
  }
  const cudaLaunchConfig_t config{
      .gridDim = static_cast<unsigned>(shape_.blocks),
      .blockDim = static_cast<unsigned>(shape_.threads),
      .dynamicSmemBytes = static_cast<std::size_t>(shape_.shared_bytes),
      .stream = stream,
      .attrs = attributes.data(),
      .numAttrs = count,
  };
  void* argument = const_cast<void*>(params);
  check(cudaLaunchKernelExC(&config, function_, &argument), "launch a kernel");
}

}  // namespace detail
}  // namespace opwright::gpu
