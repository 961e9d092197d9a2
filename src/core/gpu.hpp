// The CUDA runtime, for code that is also built without it.
#pragma once

#include <cstddef>

#include "opwright/abi.h"
#include "opwright/sdk/gpu.hpp"

namespace opwright::gpu {

/// Null if there is no room.
void* allocate(int device, std::size_t size);
void release(int device, void* memory) noexcept;

/// In stream order, on the current GPU, so that neither waits and both can be captured.
void* allocate_on(Stream stream, std::size_t size);
void release_on(Stream stream, void* memory) noexcept;

void copy(int device, void* to, const void* from, std::size_t size);
/// Copies to the CPU after the work on `stream`, and waits for that stream alone.
void read_on(int device, Stream stream, void* to, const void* from, std::size_t size);
/// Within the current GPU, in stream order.
void copy_on(Stream stream, void* to, const void* from, std::size_t size);
void synchronize(int device, Stream stream);

/// Allocates the flags, the first time, so that a run need not.
void prepare_fault_flags();

/// How kernels on `stream` report `message`, which must have static storage.
OpwrightFaultFlag fault_flag(int device, Stream stream, OpwrightStatus status, const char* message);

/// Throws, once, what kernels on `stream` have reported so far. It does not wait for them.
void throw_reported_fault(int device, Stream stream);

/// Waits for every stream of a GPU, then throws, once, what kernels on any of them have reported.
void check_all_streams(int device);

/// An NVTX range in the domain "opwright", for profilers. Without one attached, it costs a branch.
class ProfilerRange {
 public:
  explicit ProfilerRange(const char* name);
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;
  ~ProfilerRange();
};

}  // namespace opwright::gpu
