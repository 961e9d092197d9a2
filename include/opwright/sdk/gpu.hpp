// What a planner may ask about a GPU. It needs none of CUDA's headers.
#pragma once

#include <cstdint>
#include <string>

#include "opwright/device.hpp"

namespace opwright::gpu {

/// What launch policies depend on.
struct Properties {
  std::string name;
  int compute_capability = 0;  ///< 90 for an H100.
  int multiprocessors = 0;
  int threads_per_multiprocessor = 0;
  int shared_bytes_per_block = 0;  ///< The most that a kernel can opt in to.
  int shared_bytes_per_multiprocessor = 0;
  std::int64_t l2_bytes = 0;
};

/// Throws, and says why, if there is no such GPU.
const Properties& properties(int device);

/// How many multiprocessors the kernels on `stream` may use. A green context has only some.
int usable_multiprocessors(int device, Stream stream);

/// Makes a GPU the current one for a scope, and then restores the context that was current, or
/// none. Any context of that GPU that is current already stays so.
class DeviceScope {
 public:
  explicit DeviceScope(int device);
  ~DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
  bool has_switched_ = false;
};

}  // namespace opwright::gpu
