// For callers that are handed tensors and must run at once, with no step in which to plan.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

#include "opwright/instance.hpp"

namespace opwright {

/// A call as it arrives. It borrows everything, so making one allocates nothing.
struct CallRequest {
  const Operator& op;
  /// In the spec's order, with `TensorView()` for an optional one that is left out.
  Views inputs;
  /// With the values of shape inputs.
  std::span<const NamedAttribute> attributes;
  std::span<const std::string_view> optional_outputs;
  Device device;
  /// As in Request.
  int threads = 0;
  bool copies_inputs = false;
};

/// For callers that have no nodes. It keeps the plans that were used most recently, and those with
/// the same operator, attributes and device share an instance. Safe from many threads at once.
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

/// The outputs of a run, with the real value of each extent that depends on data. An output's
/// elements are packed at the start of its memory. It waits for `stream` if there is such an
/// extent.
std::vector<TensorView> trim_outputs(const Call& call, Views outputs, Stream stream = nullptr);

}  // namespace opwright
