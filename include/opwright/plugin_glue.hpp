// What the code that opwright generates at build time is written in. Nobody else needs it.
#pragma once

#include <optional>
#include <string_view>

#include "opwright/plugin.hpp"

namespace opwright::glue {

struct OperatorCode {
  Implementation implementation;
  void (*shape_function)(ShapeCall& call) = nullptr;
};

struct LibraryDefinition {
  std::string_view name;
  std::string_view spec_file;
  std::string_view spec;
  /// In the order of the spec.
  std::vector<OperatorCode> operators;
};

/// The generated code defines it, and each entry point of the library calls it.
const LibraryDefinition& library_definition();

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

/// Leaves `to` as it is if the call has no such attribute.
template <typename T>
void read(const Attributes& attributes, std::string_view name, T& to) {
  if (const auto found = attributes.find(name); found != attributes.end())
    convert(found->second, to);
}

/// One side of a call: its inputs, or its outputs.
struct Ports {
  const TensorView* optional(std::size_t i) const { return descs[i] ? &views[i] : nullptr; }

  const std::vector<std::optional<TensorDesc>>& descs;
  Views views;
};

/// An operator's functions, behind types that do not depend on its spec.
class Functions {
 public:
  virtual ~Functions() = default;
  virtual std::size_t workspace_size(Ports inputs, Ports outputs, Device device) const = 0;
  virtual void run(Ports inputs, Ports outputs, Device device, const Context& context) const = 0;
};

std::unique_ptr<Kernel> make_kernel(std::unique_ptr<Functions> functions, const Call& call,
                                    const Target& target);

/// Makes a Reference of an operator's CPU kernel.
void run_as_reference(Planner plan_cpu, const Call& call, Views inputs, Views outputs);

/// `Op` is generated from a spec. Its functions are weak, so those that nobody wrote are null.
template <typename Op>
class FunctionsOf final : public Functions {
 public:
  explicit FunctionsOf(const Call& call) : attributes_(Op::attributes(call.attributes)) {}

  std::size_t workspace_size(Ports inputs, Ports outputs, Device device) const override {
    if (Op::workspace_size == nullptr) return 0;
    return Op::workspace_size(Op::tensors(inputs, outputs), attributes_, device);
  }

  void run(Ports inputs, Ports outputs, Device device, const Context& context) const override {
    const auto function = device.is_cuda() ? Op::cuda : Op::cpu;
    if (function == nullptr) not_implemented(std::string(Op::kName) + "::cpu");
    function(Op::tensors(inputs, outputs), attributes_, context);
  }

  static OperatorCode code() {
    OperatorCode code;
    code.implementation.plan_cpu = plan;
    if (Op::cuda != nullptr) code.implementation.plan_cuda = plan;
    code.implementation.reference = [](const Call& call, Views inputs, Views outputs) {
      run_as_reference(plan, call, inputs, outputs);
    };
    code.implementation.reference_is_cpu_kernel = true;
    code.implementation.input_range = Op::input_range;
    if (Op::infer_shapes != nullptr) {
      code.shape_function = [](ShapeCall& call) {
        Op::infer_shapes(Op::shapes(call), Op::attributes(call.attributes));
      };
    }
    return code;
  }

 private:
  static std::unique_ptr<Kernel> plan(const Call& call, const Target& target) {
    return make_kernel(std::make_unique<FunctionsOf>(call), call, target);
  }

  decltype(Op::attributes({})) attributes_;
};

}  // namespace opwright::glue
