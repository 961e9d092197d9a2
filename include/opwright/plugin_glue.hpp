// What the code that opwright generates at build time is written in. Nobody else needs it.
#pragma once

#include <optional>
#include <string_view>

#include "opwright/abi.h"
#include "opwright/plugin.hpp"
#include "opwright/sdk/lifecycle.hpp"
#include "opwright/triton_glue.hpp"

namespace opwright::glue {

template <typename T>
requires std::is_arithmetic_v<T>
void convert(const Attribute& from, T& to) {
  to = std::is_integral_v<T> ? static_cast<T>(from.as_int()) : static_cast<T>(from.as_float());
}

inline void convert(const Attribute& from, std::string& to) { to = from.as_string(); }

template <typename T>
void convert(const Attribute& from, std::vector<T>& to) {
  if constexpr (std::is_integral_v<T>) {
    to.assign(from.as_ints().begin(), from.as_ints().end());
  } else if constexpr (std::is_same_v<T, std::string>) {
    to = from.as_strings();
  } else {
    to.assign(from.as_floats().begin(), from.as_floats().end());
  }
}

template <typename T>
void convert(const Attribute& from, TensorAttribute<T>& to) {
  convert(from, to.values);
  to.shape = from.shape();
}

template <typename T>
void convert(const Attribute& from, std::optional<T>& to) {
  convert(from, to.emplace());
}

/// Converts one attribute at a time, so that a plan does not convert an instance's weights again.
std::optional<Attribute> find_value(OpwrightValues values, std::string_view name);

/// Leaves `to` as it is if there is no such attribute.
template <typename T>
void read(OpwrightValues attributes, std::string_view name, T& to) {
  if (const std::optional<Attribute> found = find_value(attributes, name)) convert(*found, to);
}

/// One side of a call: its inputs, or its outputs.
struct Ports {
  Ports() = default;
  Ports(const OpwrightTensor* const* tensors, std::size_t count);

  const TensorView* optional(std::size_t i) const { return is_present[i] ? &views[i] : nullptr; }
  Views from(std::size_t i) const { return Views(views).subspan(i); }

  std::vector<TensorView> views;
  std::vector<bool> is_present;
};

struct CallPorts {
  CallPorts() = default;
  explicit CallPorts(const OpwrightBoundCall& call)
      : in(call.inputs, call.input_count), out(call.outputs, call.output_count) {}

  Ports in;
  Ports out;
};

/// A plan and an instance, behind types that do not depend on the spec.
class AnyPlan {
 public:
  virtual ~AnyPlan() = default;
  virtual void run(const OpwrightRun& run, const Context& context) const = 0;

  std::string policy;
  std::size_t workspace_size = 0;
};

class AnyInstance {
 public:
  explicit AnyInstance(Device device) : device(device) {}
  virtual ~AnyInstance() = default;
  virtual std::vector<Tunables> candidates(const OpwrightBoundCall& call) const = 0;
  virtual std::size_t workspace_bound(const OpwrightBoundCall& largest) const = 0;
  virtual std::unique_ptr<AnyPlan> plan(const OpwrightBoundCall& call,
                                        const Target& target) const = 0;

  const Device device;
};

/// The plan of an operator that is written as one function, which takes whole views at each run.
class FunctionPlan : public AnyPlan {
 public:
  FunctionPlan(CallPorts ports, Device device) : ports_(std::move(ports)), device_(device) {}
  void run(const OpwrightRun& run, const Context& context) const final;

 private:
  virtual void call(const CallPorts& ports, const Context& context) const = 0;

  CallPorts ports_;
  Device device_;
};

/// Throws if the latest kernel launch of this thread has failed.
void check_launch();

// These turn exceptions into statuses, for the templates below.
using MakeInstance = std::unique_ptr<AnyInstance> (*)(OpwrightValues attributes, Device device);
OpwrightStatus create_instance(MakeInstance make, OpwrightValues attributes, DLDevice device,
                               void** instance, OpwrightError* error);
OpwrightStatus infer_shapes(void (*function)(ShapeCall&, OpwrightValues),
                            const OpwrightShapeCall* call, OpwrightError* error);
OpwrightStatus reference(void (*function)(const OpwrightBoundCall&), const OpwrightBoundCall* call,
                         OpwrightError* error);
OpwrightStatus input_range(std::optional<ValueRange> (*function)(const Call&, std::size_t),
                           const OpwrightBoundCall* call, std::size_t input, double* range,
                           OpwrightError* error);

/// An operator's table, and what that points to.
class OperatorTable {
 public:
  /// `functions` has those that do not belong to a device.
  OperatorTable(OpwrightOperator functions, decltype(OpwrightDeviceCode::create_instance) create,
                bool has_cpu, bool has_cuda, bool has_workspace_bound, sdk::Tuning tuning);
  OperatorTable(const OperatorTable&) = delete;
  OperatorTable& operator=(const OperatorTable&) = delete;

  const OpwrightOperator* get() const { return &table_; }

 private:
  OpwrightOperator table_;
  OpwrightDeviceCode code_;
  sdk::Tuning tuning_;
  std::vector<const char*> names_;
};

/// `Op` is generated from a spec. Its functions are weak, so those that nobody wrote are null. One
/// that is written for a device comes before the portable one.
template <typename Op>
auto function_for(DeviceKind kind) {
  if (kind == DeviceKind::cuda) return Op::cuda != nullptr ? Op::cuda : Op::portable_cuda;
  return Op::cpu != nullptr ? Op::cpu : Op::portable_cpu;
}

template <typename Op>
class InstanceOf final : public AnyInstance {
 public:
  InstanceOf(OpwrightValues attributes, Device device)
      : AnyInstance(device), attributes_(Op::read_attributes(attributes)) {
    const auto make = device.is_cuda() ? Op::cuda_instance : Op::cpu_instance;
    if (make == nullptr) return;
    own_ = make(*attributes_, device);
    if (!own_) not_implemented(std::string(Op::kName) + " on " + to_string(device));
  }

  std::vector<Tunables> candidates(const OpwrightBoundCall& call) const override {
    if (!own_) return {};
    return own_->candidates(Op::tensors(CallPorts(call)), *attributes_of(call));
  }

  std::size_t workspace_bound(const OpwrightBoundCall& largest) const override {
    if (Op::workspace_bound == nullptr) return 0;
    return Op::workspace_bound(Op::tensors(CallPorts(largest)), *attributes_of(largest), device);
  }

  std::unique_ptr<AnyPlan> plan(const OpwrightBoundCall& call,
                                const Target& target) const override {
    if (own_) return std::make_unique<OwnPlan>(*own_, CallPorts(call), attributes_of(call), target);
    return std::make_unique<OneFunction>(CallPorts(call), attributes_of(call), device);
  }

 private:
  using Shared = std::shared_ptr<const typename Op::Attributes>;

  class OwnPlan final : public AnyPlan {
   public:
    OwnPlan(const typename Op::Instance& instance, const CallPorts& ports, Shared attributes,
            const Target& target)
        : attributes_(std::move(attributes)),
          input_count_(ports.in.views.size()),
          plan_(instance.plan(Op::tensors(ports), *attributes_, target)) {
      if (!plan_) not_implemented(std::string(Op::kName) + " for this call");
      policy = plan_->policy();
      workspace_size = plan_->workspace_size();
      needs_check_ = target.device.is_cuda() && !plan_->checks_its_launches();
    }

    void run(const OpwrightRun& run, const Context& context) const override {
      plan_->run(Op::pointers({run.inputs, input_count_}, run.outputs), context);
      if (needs_check_) check_launch();
    }

   private:
    /// The plan may refer to them.
    Shared attributes_;
    std::size_t input_count_;
    std::unique_ptr<typename Op::Plan> plan_;
    bool needs_check_ = true;
  };

  class OneFunction final : public FunctionPlan {
   public:
    OneFunction(const CallPorts& ports, Shared attributes, Device device)
        : FunctionPlan(ports, device),
          attributes_(std::move(attributes)),
          function_(function_for<Op>(device.kind)) {
      if (Op::workspace_size != nullptr)
        workspace_size = Op::workspace_size(Op::tensors(ports), *attributes_, device);
    }

   private:
    void call(const CallPorts& ports, const Context& context) const override {
      if (function_ == nullptr) not_implemented(std::string(Op::kName) + "::cpu");
      function_(Op::tensors(ports), *attributes_, context);
    }

    Shared attributes_;
    decltype(Op::cpu) function_;
  };

  // Only an attribute that comes from a shape differs between the calls of an instance.
  Shared attributes_of(const OpwrightBoundCall& call) const {
    return Op::kHasDerivedAttributes ? Op::read_attributes(call.attributes) : attributes_;
  }

  Shared attributes_;
  std::unique_ptr<typename Op::Instance> own_;
};

template <typename Op>
OpwrightOperator functions_of() {
  OpwrightOperator table{};
  if (Op::infer_shapes != nullptr) {
    table.infer_shapes = [](const OpwrightShapeCall* call, OpwrightError* error) {
      const auto typed = [](ShapeCall& shapes, OpwrightValues attributes) {
        Sizes absent;
        Op::infer_shapes(Op::shapes(shapes, absent), *Op::read_attributes(attributes));
      };
      return infer_shapes(typed, call, error);
    };
  }
  if (Op::reference_outputs != nullptr) {
    table.reference = [](const OpwrightBoundCall* call, OpwrightError* error) {
      const auto typed = [](const OpwrightBoundCall& given) {
        Op::reference_outputs(Op::tensors(CallPorts(given)),
                              *Op::read_attributes(given.attributes));
      };
      return reference(typed, call, error);
    };
  }
  if (Op::input_range != nullptr) {
    table.input_range = [](const OpwrightBoundCall* call, std::size_t input, double* range,
                           OpwrightError* error) {
      return input_range(Op::input_range, call, input, range, error);
    };
  }
  return table;
}

template <typename Op>
const OpwrightOperator* table_of() {
  const auto create = [](OpwrightValues attributes, DLDevice device, void** instance,
                         OpwrightError* error) {
    const auto make = [](OpwrightValues given, Device on) -> std::unique_ptr<AnyInstance> {
      if constexpr (Op::kHasTritonCode) {
        if (on.is_cuda()) return make_triton_instance(Op::triton(), on);
      }
      return std::make_unique<InstanceOf<Op>>(given, on);
    };
    return create_instance(make, attributes, device, instance, error);
  };
  const auto make_table = [&] {
    const bool has_cuda = Op::kHasTritonCode || function_for<Op>(DeviceKind::cuda) != nullptr ||
                          Op::cuda_instance != nullptr;
    // An operator with no kernel at all is not for GPUs only. It says that it is not implemented.
    const bool has_cpu = function_for<Op>(DeviceKind::cpu) != nullptr ||
                         Op::cpu_instance != nullptr || !(has_cuda || Op::kNamesTritonKernel);
    sdk::Tuning tuning = Op::tuning != nullptr ? Op::tuning() : sdk::Tuning();
    if constexpr (Op::kHasTritonCode) {
      for (const std::string& name : tunable_names(Op::triton())) tuning.names.push_back(name);
    }
    return new OperatorTable(functions_of<Op>(), create, has_cpu, has_cuda,
                             Op::workspace_bound != nullptr && !Op::kHasTritonCode,
                             std::move(tuning));
  };
  // It is never destroyed, since a host may use it until the process has ended.
  static const auto* const table = make_table();
  return table->get();
}

}  // namespace opwright::glue
