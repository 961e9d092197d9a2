// What an operator's author provides. A call is bind, plan, run: opwright binds it against the
// spec, a planner picks a Kernel for it, and that Kernel runs any number of times.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "opwright/call.hpp"
#include "opwright/thread_pool.hpp"

namespace opwright {

/// Overrides of a launch policy, for tests and benchmarks. They never change what is computed:
/// a planner ignores a name that it does not have and a value that does not suit the call.
using Tunables = Attributes;

/// What a call is planned for.
struct Target {
  Device device;
  Tunables tunables;
  /// The size of the pool that the CPU will use; 0 means the default pool's.
  int threads = 0;
};

/// What one run may use.
struct Context {
  Stream stream = nullptr;
  /// On the kernel's device, aligned to 256 bytes. Its contents are junk.
  std::span<std::byte> workspace;
  /// Null means the default pool.
  ThreadPool* threads = nullptr;
};

/// Tensors in the spec's order. An optional one that the call left out is ignored, if it is there.
using Views = std::span<const TensorView>;

/// One launch policy for one call. It holds no device state, so many threads and streams share it.
class Kernel {
 public:
  virtual ~Kernel() = default;
  /// The policy, as "STRATEGY=resident WORKGROUP_SIZE=256".
  virtual std::string policy() const = 0;
  virtual std::size_t workspace_size() const { return 0; }
  /// Neither allocates nor synchronises, and may be captured in a CUDA graph.
  virtual void run(Views inputs, Views outputs, const Context& context) const = 0;
};

/// Is given a `target.threads` that is at least 1.
using Planner = std::unique_ptr<Kernel> (*)(const Call& call, const Target& target);

/// Computes the right answer plainly. Inputs are on the CPU, as the call describes them. Outputs
/// are linear; float ones are float64, and the others have the call's type.
using Reference = void (*)(const Call& call, Views inputs, Views outputs);

/// The values that tests may make up for an input: uniform in [low, high).
struct ValueRange {
  double low;
  double high;
};

/// The code behind a spec. Any member may be left empty.
struct Implementation {
  Planner plan_cpu = nullptr;
  Planner plan_cuda = nullptr;
  Reference reference = nullptr;
  /// Whether `reference` only runs the CPU kernel, and so says nothing of that kernel's values.
  bool reference_is_cpu_kernel = false;
  /// For inputs that cannot take just any value, such as indices.
  std::optional<ValueRange> (*input_range)(const Call& call, std::size_t input) = nullptr;
  /// A workspace that suffices on the GPU for every call with no extent above those of `largest`,
  /// which may itself break the spec's rules. Without it, TensorRT reserves no workspace.
  std::size_t (*cuda_workspace_bound)(const Call& largest, const Target& target) = nullptr;
  /// Tunables that between them reach every launch policy on each kind of device, for tests.
  std::vector<Tunables> cpu_policies;
  std::vector<Tunables> cuda_policies;
};

}  // namespace opwright
