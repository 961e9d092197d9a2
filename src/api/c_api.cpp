#include <mutex>

#include "core/abi_values.hpp"
#include "core/dlpack.hpp"
#include "core/fail.hpp"
#include "core/status.hpp"
#include "opwright/opwright.h"
#include "opwright/plan_cache.hpp"
#include "runtime/registry.hpp"

struct OpwrightInstance {
  opwright::Instance instance;
};

struct OpwrightPlan {
  opwright::Plan plan;
  /// They point into the plan's call.
  std::vector<std::optional<DLTensor>> outputs;
};

namespace opwright {
namespace {

// Not a string, so that reporting a lack of memory needs none.
thread_local OpwrightError last_error;

template <typename Body>
OpwrightStatus guarded(const Body& body) noexcept {
  return catching(&last_error, body);
}

std::mutex libraries_mutex;
// The latest first.
std::vector<Library> libraries;

Operator operator_named(const char* name) {
  const std::lock_guard lock(libraries_mutex);
  return find_operator(name, known_operators(libraries));
}

template <typename T>
T* not_null(T* pointer, std::string_view name) {
  if (pointer == nullptr) refuse("{} is null", name);
  return pointer;
}

template <typename T>
std::span<const T> array_at(const T* items, std::size_t count, std::string_view name) {
  return {count == 0 ? items : not_null(items, name), count};
}

Attribute value_of(const OpwrightAttribute& attribute) {
  if (attribute.kind == OPWRIGHT_INT) return attribute.value.integer;
  if (attribute.kind == OPWRIGHT_FLOAT) return attribute.value.real;
  if (attribute.kind == OPWRIGHT_TEXT) return not_null(attribute.value.text, attribute.name);
  refuse("the kind of attribute '{}' is not an OpwrightAttributeKind", attribute.name);
}

Device device_of(const OpwrightCall& call) {
  for (const DLTensor* input : array_at(call.inputs, call.input_count, "inputs")) {
    if (input != nullptr) return from_dlpack(input->device);
  }
  return Device::cpu();
}

Call bind_c_call(const Operator& op, const OpwrightCall& call, Attributes attributes) {
  std::vector<std::optional<TensorDesc>> inputs;
  for (const DLTensor* input : array_at(call.inputs, call.input_count, "inputs")) {
    std::optional<TensorDesc>& desc = inputs.emplace_back();
    if (input != nullptr) desc = from_dlpack(*input);
  }
  for (const auto& attribute : array_at(call.attributes, call.attribute_count, "attributes")) {
    const char* name = not_null(attribute.name, "the name of an attribute");
    if (!attributes.emplace(name, value_of(attribute)).second) {
      refuse("attribute '{}' is given twice", name);
    }
  }
  std::vector<std::string> outputs;
  for (const char* name :
       array_at(call.optional_outputs, call.optional_output_count, "optional_outputs")) {
    outputs.emplace_back(not_null(name, "the name of an output"));
  }
  return op.bind(std::move(inputs), attributes, outputs);
}

OpwrightPlan* to_handle(const Plan& plan) {
  OpwrightPlan made{plan};
  for (const std::optional<TensorDesc>& desc : plan.call().outputs)
    made.outputs.push_back(desc ? std::optional(to_dlpack(*desc, plan.device())) : std::nullopt);
  return new OpwrightPlan(std::move(made));
}

void assign_views(std::vector<TensorView>& views, std::span<const DLTensor* const> tensors) {
  views.clear();
  for (const DLTensor* tensor : tensors) {
    views.push_back(tensor != nullptr ? from_dlpack(*tensor) : TensorView());
  }
}

}  // namespace
}  // namespace opwright

using namespace opwright;

int opwright_abi_version() { return OPWRIGHT_ABI_VERSION; }

const char* opwright_last_error() { return last_error.message; }

OpwrightStatus opwright_load_library(const char* path) {
  return guarded([&] {
    Library loaded = load_library(not_null(path, "path"));
    const std::lock_guard lock(libraries_mutex);
    libraries.insert(libraries.begin(), std::move(loaded));
  });
}

OpwrightStatus opwright_instance_create(const char* op, OpwrightValues attributes, DLDevice device,
                                        OpwrightInstance** instance) {
  return guarded([&] {
    *not_null(instance, "instance") = nullptr;
    *instance = new OpwrightInstance{
        {operator_named(not_null(op, "op")), from_abi(attributes), from_dlpack(device)}};
  });
}

void opwright_instance_destroy(OpwrightInstance* instance) { delete instance; }

OpwrightStatus opwright_instance_plan(const OpwrightInstance* instance, const OpwrightCall* call,
                                      OpwrightPlan** plan) {
  return guarded([&] {
    *not_null(plan, "plan") = nullptr;
    const Instance& node = not_null(instance, "instance")->instance;
    *plan =
        to_handle(node.plan(bind_c_call(node.op(), *not_null(call, "call"), node.attributes())));
  });
}

OpwrightStatus opwright_plan_create(const OpwrightCall* call, OpwrightPlan** plan) {
  return guarded([&] {
    *not_null(plan, "plan") = nullptr;
    const Operator op = operator_named(not_null(not_null(call, "call")->op, "op"));
    *plan = to_handle(op.plan(bind_c_call(op, *call, {}), {device_of(*call)}));
  });
}

void opwright_plan_destroy(OpwrightPlan* plan) { delete plan; }

const DLTensor* opwright_plan_output(const OpwrightPlan* plan, size_t index) {
  if (plan == nullptr || index >= plan->outputs.size()) return nullptr;
  const std::optional<DLTensor>& output = plan->outputs[index];
  return output ? &*output : nullptr;
}

size_t opwright_plan_workspace_size(const OpwrightPlan* plan) {
  return plan == nullptr ? 0 : plan->plan.workspace_size();
}

OpwrightStatus opwright_plan_run(const OpwrightPlan* plan, const DLTensor* const* inputs,
                                 size_t input_count, const DLTensor* const* outputs,
                                 size_t output_count, void* workspace, size_t workspace_size,
                                 void* stream) {
  return guarded([&] {
    const Plan& planned = not_null(plan, "plan")->plan;
    // Kept, so that only a thread's first run allocates.
    thread_local std::vector<TensorView> input_views;
    thread_local std::vector<TensorView> output_views;
    assign_views(input_views, array_at(inputs, input_count, "inputs"));
    assign_views(output_views, array_at(outputs, output_count, "outputs"));
    if (workspace == nullptr) {
      return run_with_workspace(planned, input_views, output_views, static_cast<Stream>(stream));
    }
    planned.run(
        input_views, output_views,
        {static_cast<Stream>(stream), {static_cast<std::byte*>(workspace), workspace_size}});
  });
}

OpwrightStatus opwright_check_errors(DLDevice device, void* stream) {
  return guarded([&] { check_errors(from_dlpack(device), static_cast<Stream>(stream)); });
}
