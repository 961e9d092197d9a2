// An operator's code as the runtime holds it, once it has read a library's table (abi.h). An
// operator's author needs none of this; docs/sdk.md describes that side.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "opwright/context.hpp"

namespace opwright {

/// One launch policy for one call. Many threads and streams may run it at once.
class Kernel {
 public:
  virtual ~Kernel() = default;
  /// The policy, as "STRATEGY=resident WORKGROUP_SIZE=256".
  virtual std::string policy() const = 0;
  virtual std::size_t workspace_size() const { return 0; }
  /// Neither allocates nor synchronises, and may be captured in a CUDA graph.
  virtual void run(Views inputs, Views outputs, const Context& context) const = 0;
};

/// The code of one instance. It outlives the kernels that it makes.
class Planner {
 public:
  virtual ~Planner() = default;
  /// The default first. An empty list means that there is only the default.
  virtual std::vector<Tunables> candidates(const Call& /*call*/) const { return {}; }
  virtual std::optional<std::size_t> workspace_bound(const Call& /*largest*/) const { return {}; }
  /// Is given a `target.threads` that is at least 1.
  virtual std::unique_ptr<Kernel> plan(const Call& call, const Target& target) const = 0;
};

/// The code behind a spec. Any member may be left empty.
struct Implementation {
  using MakePlanner = std::function<std::unique_ptr<Planner>(const Attributes&, Device)>;

  const MakePlanner& planner_for(DeviceKind kind) const {
    return kind == DeviceKind::cuda ? cuda : cpu;
  }

  MakePlanner cpu;
  MakePlanner cuda;
  /// Computes the right answer plainly. Inputs are on the CPU, as the call describes them. Outputs
  /// are linear; float ones are float64, and the others have the call's type.
  std::function<void(const Call& call, Views inputs, Views outputs)> reference;
  /// Whether `reference` only runs the CPU kernel, and so says nothing of that kernel's values.
  bool reference_is_cpu_kernel = false;
  /// For inputs that cannot take just any value, such as indices.
  std::function<std::optional<ValueRange>(const Call& call, std::size_t input)> input_range;
  std::vector<std::string> tunable_names;
  /// Whether the fastest candidate depends on the inputs' values, and not only on their shapes.
  bool timing_depends_on_values = false;
};

}  // namespace opwright
