#include "runtime/array_call.hpp"

#include <memory>

#include "core/fail.hpp"
#include "opwright/plan_cache.hpp"
#include "opwright/sdk/workspace.hpp"
#include "runtime/deterministic.hpp"
#include "spec/variadic.hpp"

namespace opwright {
namespace {

PlanCache& plans() {
  static PlanCache cache;
  return cache;
}

}  // namespace

const Instance& ArrayNode::instance(Device device, bool is_deterministic) {
  const std::tuple key(device.kind, device.index, is_deterministic);
  const std::lock_guard lock(mutex_);
  if (const auto found = instances_.find(key); found != instances_.end()) return found->second;
  Attributes attributes = attributes_;
  if (is_deterministic) attributes[std::string(kDeterministic)] = 1;
  return instances_.try_emplace(key, op_, attributes, device).first->second;
}

void ArrayCall::prepare(std::size_t input_count, const Arguments& arguments, ArrayNode* node) {
  view_inputs(input_count);
  const Plan& plan = plan_.emplace(find_plan(arguments, node));
  if (device_.is_cuda()) {
    context_.stream = open_stream();
  } else {
    context_.threads = &threads();
  }
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const std::optional<TensorDesc>& desc = plan.call().inputs[i];
    if (desc && !inputs_[i].has_strides(desc->strides)) inputs_[i] = copy_input(i, *desc);
  }
  outputs_.reserve(plan.call().outputs.size());
  for (const std::optional<TensorDesc>& desc : plan.call().outputs)
    outputs_.push_back(desc ? add_output(*desc) : TensorView());
  context_.workspace = allocate_workspace(plan.workspace_size());
}

void ArrayCall::run() {
  const Plan& plan = plan_.value();
  plan.run(inputs_, outputs_, context_);
  if (!plan.call().sized_axes.empty())
    outputs_ = trim_outputs(plan.call(), outputs_, context_.stream);
}

void ArrayCall::trim() {
  const Call& call = plan_.value().call();
  if (call.sized_axes.empty()) return;
  for (std::size_t i = 0, position = 0; i < outputs_.size(); ++i) {
    const std::optional<TensorDesc>& desc = call.outputs[i];
    if (!desc) continue;
    if (outputs_[i].shape != desc->shape) trim_output(position, outputs_[i]);
    ++position;
  }
}

void ArrayCall::view_inputs(std::size_t count) {
  const OpSpec& spec = signature_.spec();
  signature_.check_input_count(count);
  inputs_.resize(count);
  bool has_device = false;
  for (std::size_t i = 0; i < count; ++i) {
    try {
      std::optional<TensorView> view = view_input(i);
      if (!view) continue;
      if (has_device && view->device != device_) {
        refuse("it is on {}, but the first input is on {}", to_string(view->device),
               to_string(device_));
      }
      device_ = view->device;
      has_device = true;
      inputs_[i] = *std::move(view);
    } catch (const Error& error) {
      fail(error.kind(), "{}: input '{}': {}", spec.name,
           with_input_count(spec, count).inputs[i].name, error.what());
    }
  }
  if (!has_device) refuse("{}: it needs an input to tell the device", spec.name);
}

Plan ArrayCall::find_plan(const Arguments& arguments, ArrayNode* node) const {
  const bool deterministic =
      find_named(signature_.spec().attributes, kDeterministic) != nullptr && is_deterministic();
  const int thread_count = device_.is_cuda() ? 0 : threads().size();
  if (node != nullptr) {
    return node->instance(device_, deterministic)
        .plan_for({.inputs = inputs_,
                   .shape_inputs = signature_.shape_inputs(arguments),
                   .optional_outputs = signature_.optional_outputs(arguments),
                   .threads = thread_count,
                   .copies_inputs = true});
  }
  std::vector<NamedAttribute> attributes = signature_.attributes(arguments);
  if (deterministic) {
    std::erase_if(attributes, [](const auto& given) { return given.name == kDeterministic; });
    static const NamedAttribute kSet{kDeterministic, 1};
    attributes.push_back(kSet);
  }
  return plans().plan_for({.op = signature_.op(),
                           .inputs = inputs_,
                           .attributes = attributes,
                           .optional_outputs = signature_.optional_outputs(arguments),
                           .device = device_,
                           .threads = thread_count,
                           .copies_inputs = true});
}

std::span<std::byte> ArrayCall::allocate_workspace(std::size_t size) {
  if (size == 0) return {};
  std::size_t room = size + kWorkspaceAlignment;
  void* start = allocate_scratch({DType::uint8, {static_cast<std::int64_t>(room)}});
  return {static_cast<std::byte*>(std::align(kWorkspaceAlignment, size, start, room)), size};
}

}  // namespace opwright
