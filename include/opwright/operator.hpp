#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "opwright/error.hpp"
#include "opwright/kernel.hpp"

namespace opwright {

struct OpSpec;

/// A call that is ready to run. Cheap to copy, and safe from many threads and streams at once.
class Plan {
 public:
  /// `Instance::plan` makes most, and has each keep `planner` alive. A test host wraps the runtime
  /// that it drives in a kernel.
  Plan(const OpSpec& declared, const Call& call, Device device, std::unique_ptr<Kernel> kernel,
       std::shared_ptr<const Planner> planner = {});

  const Call& call() const;
  Device device() const;
  std::string policy() const;
  std::size_t workspace_size() const;

  /// Refuses views and a workspace that differ from what was planned, and an output that overlaps
  /// another tensor, unless it is exactly the input that the spec lets it replace.
  void run(Views inputs, Views outputs, const Context& context = {}) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// A spec and the code behind it. Cheap to copy.
class Operator {
 public:
  Operator(std::shared_ptr<const OpSpec> spec, Implementation implementation);

  const std::string& name() const;
  const OpSpec& spec() const { return *spec_; }
  const Implementation& implementation() const { return *implementation_; }

  /// For an operator with a variadic input, the same one with a spec that lists that many inputs.
  /// The parts are named `NAME.0`, `NAME.1` and so on. Any other operator is returned as it is.
  Operator with_input_count(std::size_t count) const;

  /// Checks a call and infers its outputs; a refusal names the rule that is broken. Inputs are in
  /// the spec's order, and optional ones at the end may be left off. The values of shape inputs are
  /// given as attributes.
  Call bind(std::vector<std::optional<TensorDesc>> inputs, const Attributes& attributes = {},
            const std::vector<std::string>& optional_outputs = {}) const;

  /// Takes a call that `bind` made. Throws `unavailable` if the device or its kernel is missing.
  /// The plan has an instance of its own, so plan many shapes of one node through `Instance`.
  Plan plan(const Call& call, const Target& target = {}) const;

 private:
  std::shared_ptr<const OpSpec> spec_;
  std::shared_ptr<const Implementation> implementation_;
};

/// The operators that ship with opwright, by name.
const std::vector<Operator>& builtin_operators();

/// Refuses an unknown name, and suggests a near one.
const Operator& find_operator(std::string_view name);

}  // namespace opwright
