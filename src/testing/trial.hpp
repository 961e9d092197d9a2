#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/case.hpp"
#include "opwright/instance.hpp"

namespace opwright {

/// With as many inputs as the case has, if the operator is variadic.
Operator for_case(const Operator& op, const Case& test);

/// Throws `refused` if the operator does not accept the call.
Call bind_case(const Operator& declared, const Case& test);
/// Nothing where `bind_case` would throw.
std::optional<Call> try_to_bind(const Operator& op, const Case& test);

/// The case with what its `input_maker` gives for the inputs that have no data. A failure becomes
/// its obstacle.
Case with_made_inputs(const Operator& op, Case test);

/// A case that is bound to an operator and has its inputs made. It judges any number of results,
/// and computes what it expects only once.
class Trial {
 public:
  /// Throws as `bind_case` does.
  Trial(const Operator& op, Case test);

  const Operator& op() const { return op_; }
  const Case& test() const { return test_; }
  const Call& call() const { return call_; }
  /// A new instance with the case's attributes.
  Instance instance(Device device) const;
  /// On the CPU, in the spec's order.
  Views inputs() const { return input_views_; }

  /// Empty if the outputs, which are on the CPU, are right; else a line for each that is not.
  /// With nothing to compare them against, they are not. It trims those whose sizes depend on data.
  std::string judge(Views at_bounds);

 private:
  /// One entry for each output of the spec, and empty where nothing says what it should be.
  std::vector<std::optional<Tensor>> make_expected() const;
  const CaseOutput* case_output(std::size_t output) const;

  Operator op_;
  Case test_;
  Call call_;
  std::vector<Tensor> inputs_;
  std::vector<TensorView> input_views_;
  std::optional<std::vector<std::optional<Tensor>>> expected_;
};

}  // namespace opwright
