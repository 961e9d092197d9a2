// The CUDA runtime, for code that is also built without it.
#pragma once

#include <cstddef>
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

/// Null if there is no room.
void* allocate(int device, std::size_t size);
void release(int device, void* memory) noexcept;

/// In stream order, on the current GPU, so that neither waits and both can be captured.
void* allocate_on(Stream stream, std::size_t size);
void release_on(Stream stream, void* memory) noexcept;

void copy(int device, void* to, const void* from, std::size_t size);
void synchronize(int device, Stream stream);

/// What a kernel can report. Each is one word of host memory, which the kernel sets to 1.
enum class Fault { index_out_of_range, exchange_timed_out };

/// Allocates the flags, the first time. A planner calls it, so that a run need not.
void prepare_fault_flags();

/// Where kernels on `stream` report `fault`.
unsigned* fault_flag(int device, Stream stream, Fault fault);

/// Throws, once, what kernels on `stream` have reported so far. It does not wait for them.
void throw_reported_fault(int device, Stream stream);

/// Waits for every stream of a GPU, then throws, once, what kernels on any of them have reported.
void check_all_streams(int device);

}  // namespace opwright::gpu
