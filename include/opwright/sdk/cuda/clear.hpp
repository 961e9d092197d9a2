#pragma once

#include <cstddef>
#include <cstdint>

#include "opwright/sdk/cuda/launch.hpp"

namespace opwright::gpu {

/// Zeroes part of a workspace. Unlike a memset, it lets the kernels around it overlap.
class Clear {
 public:
  struct Params {
    void* memory;
    std::int64_t vectors;
  };

  Clear() = default;
  /// `bytes` is rounded up to 16, which a WorkspaceLayout leaves room for.
  Clear(std::size_t bytes, const Properties& gpu);

  void operator()(void* memory, Stream stream) const { launch_({memory, vectors_}, stream); }

 private:
  std::int64_t vectors_ = 0;
  Launch<Params> launch_;
};

}  // namespace opwright::gpu
