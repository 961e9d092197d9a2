#include "opwright/operator.hpp"

#include "core/fail.hpp"
#include "core/gpu.hpp"
#include "spec/bind.hpp"

namespace opwright {

Operator::Operator(std::shared_ptr<const OpSpec> spec, Implementation implementation)
    : spec_(std::move(spec)), implementation_(std::move(implementation)) {}

const std::string& Operator::name() const { return spec_->name; }

Call Operator::bind(std::vector<std::optional<TensorDesc>> inputs, const Attributes& attributes,
                    const std::vector<std::string>& optional_outputs) const {
  return bind_call(*spec_, std::move(inputs), attributes, optional_outputs);
}

Plan Operator::plan(const Call& call, const Target& target) const {
  if (call.inputs.size() != spec_->inputs.size() || call.outputs.size() != spec_->outputs.size()) {
    refuse("{}: the call was not bound by this operator", name());
  }
  if (target.threads < 0) refuse("{}: cannot plan for {} threads", name(), target.threads);
  const bool on_gpu = target.device.is_cuda();
  std::optional<gpu::DeviceScope> device;
  if (on_gpu) {
    gpu::properties(target.device.index);  // Says why, if there is no such GPU.
    device.emplace(target.device.index);
  }
  const Planner planner = on_gpu ? implementation_.plan_cuda : implementation_.plan_cpu;
  if (planner == nullptr) {
    fail(ErrorKind::unavailable, "{} has no kernel for {}: it is not implemented, or was not built",
         name(), to_string(target.device));
  }
  Target resolved = target;
  if (target.threads == 0) resolved.threads = on_gpu ? 1 : default_thread_pool().size();
  return {*spec_, call, target.device, planner(call, resolved)};
}

}  // namespace opwright
