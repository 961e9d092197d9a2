#pragma once

#include <functional>
#include <string>

#include "formats/case.hpp"
#include "opwright/operator.hpp"

namespace opwright {

/// How a call reaches its kernel. A runtime's host returns a plan whose kernel drives that
/// runtime, and whose call has the outputs that the runtime reports.
using Host = std::function<Plan(const Operator& op, const Call& call, const Target& target)>;

struct Outcome {
  bool passed() const { return failure.empty() && skipped.empty(); }

  std::string name;
  std::string failure;
  /// What could not be run here, and why, if all the rest went well.
  std::string skipped;
  /// Empty if the call got no plan.
  std::string policy;
  double seconds = 0;
};

/// Times `attempt`, which fills in the outcome, and judges what it throws by the case's `error`.
Outcome attempt_case(const Case& test, const std::function<void(Outcome&)>& attempt);

/// Runs one case in guarded buffers. Whatever goes wrong is a failure of that case.
Outcome run_case(const Operator& op, const Case& test, Device device, const Host& host);

/// The same with no host between, and with each candidate unless the case has tunables of its own.
Outcome run_case(const Operator& op, const Case& test, Device device);

}  // namespace opwright
