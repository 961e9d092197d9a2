// For callers that are handed tensors and must run at once, with no step in which to plan.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

#include "opwright/operator.hpp"

namespace opwright {

struct NamedAttribute {
  std::string_view name;
  Attribute value;
};

/// A call as it arrives. It borrows everything, so making one allocates nothing.
struct CallRequest {
  const Operator& op;
  /// In the spec's order, with `TensorView()` for an optional one that is left out.
  Views inputs;
  std::span<const NamedAttribute> attributes;
  std::span<const std::string_view> optional_outputs;
  Device device;
  /// As in Target.
  int threads = 0;
  /// Plans for the nearest layout that is allowed and has no padding, whatever the strides. The
  /// caller then copies each input that differs from the plan's.
  bool copies_inputs = false;
};

/// The plans that were used most recently. Safe from many threads at once.
class PlanCache {
 public:
  explicit PlanCache(std::size_t capacity = 1024);
  ~PlanCache();

  /// Binds and plans, unless a call with the same types, shapes, strides, attributes and device is
  /// remembered. Then it allocates nothing.
  Plan plan_for(const CallRequest& request);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Runs a plan in a workspace that opwright finds: on a GPU from the stream's memory pool, which
/// neither waits nor breaks a capture, and on the CPU a buffer that the calling thread keeps.
void run_with_workspace(const Plan& plan, Views inputs, Views outputs, Stream stream = nullptr,
                        ThreadPool* threads = nullptr);

/// Uninitialised, on the plan's device. An optional one that was not requested is `Tensor()`.
std::vector<Tensor> allocate_outputs(const Plan& plan);

}  // namespace opwright
