// What a call is planned for, and what one run may use. Callers and operators both see these.
#pragma once

#include <cstddef>
#include <span>

#include "opwright/call.hpp"
#include "opwright/thread_pool.hpp"

struct OpwrightRun;

namespace opwright {

/// Choices of a launch policy. They never change what is computed: a planner ignores a name that it
/// does not have and a value that does not suit the call.
using Tunables = Attributes;

struct Target {
  Device device;
  Tunables tunables;
  /// The size of the pool that the CPU will use; 0 means the default pool's.
  int threads = 0;
};

struct Context {
  Stream stream = nullptr;
  /// On the kernel's device, aligned to 256 bytes, and uninitialised.
  std::span<std::byte> workspace;
  /// Null means the default pool.
  ThreadPool* threads = nullptr;
  /// opwright sets it for an operator's code, and the SDK reaches the host through it.
  const OpwrightRun* host = nullptr;
};

/// The values that tests may make up for an input: uniform in [low, high).
struct ValueRange {
  double low;
  double high;
};

}  // namespace opwright
