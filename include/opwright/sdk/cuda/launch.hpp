#pragma once

#include <cstdint>

#include "opwright/context.hpp"
#include "opwright/sdk/gpu.hpp"

namespace opwright::gpu {

inline constexpr int kWarpSize = 32;
/// The widest load or store of one thread.
inline constexpr int kVectorBytes = 16;
/// What the driver takes from a multiprocessor's shared memory for each block.
inline constexpr int kReservedSharedBytes = 1024;

/// The GPU to plan for. The tunable COMPUTE_CAPABILITY makes it pass for an older one.
Properties properties_for(const Target& target);

/// The tunable WORKGROUP_SIZE as whole warps, at most `limit`; or else `preferred`.
int block_threads(const Tunables& tunables, int preferred, int limit);

/// How many blocks the whole GPU holds at once, if only their threads limit it.
inline std::int64_t resident_blocks(const Properties& gpu, int threads) {
  return std::int64_t{gpu.multiprocessors} * (gpu.threads_per_multiprocessor / threads);
}

struct LaunchShape {
  std::int64_t blocks = 0;
  int threads = 0;
  int shared_bytes = 0;
  /// All blocks run at once, so they may wait for each other.
  bool cooperative = false;
};

namespace detail {

class UntypedLaunch {
 public:
  UntypedLaunch() = default;
  UntypedLaunch(const void* function, LaunchShape shape, const Properties& gpu);
  void operator()(const void* params, Stream stream) const { (*this)(params, stream, shape_); }
  void operator()(const void* params, Stream stream, const LaunchShape& shape) const;

 private:
  void* kernel_ = nullptr;  ///< A CUkernel, which serves every context.
  LaunchShape shape_;
  bool overlaps_ = false;
};

}  // namespace detail

/// Every kernel takes one struct, and calls await_previous_kernel() before it touches memory.
template <typename Params>
using KernelFunction = void (*)(Params);

/// A kernel and its grid, made ready on the current GPU. With no blocks, it does nothing.
template <typename Params>
class Launch {
 public:
  Launch() = default;
  Launch(KernelFunction<Params> function, LaunchShape shape, const Properties& gpu)
      : launch_(reinterpret_cast<const void*>(function), shape, gpu) {}

  void operator()(const Params& params, Stream stream) const { launch_(&params, stream); }
  /// With another grid, which needs no more shared memory than the one that it was made with.
  void operator()(const Params& params, Stream stream, const LaunchShape& shape) const {
    launch_(&params, stream, shape);
  }

 private:
  detail::UntypedLaunch launch_;
};

}  // namespace opwright::gpu
