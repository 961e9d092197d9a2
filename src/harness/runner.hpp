#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "formats/case.hpp"
#include "opwright/operator.hpp"

namespace opwright {

/// How a call reaches its kernel. A runtime's host returns a plan whose kernel drives that
/// runtime, and whose call has the outputs that the runtime reports.
using Host = std::function<Plan(const Operator& op, const Call& call, const Target& target)>;

/// Throws `unavailable` if this build has no such host.
Host find_host(std::string_view name);

struct Outcome {
  bool passed() const { return failure.empty(); }

  std::string name;
  std::string failure;
  /// Empty if the call got no plan.
  std::string policy;
  double seconds = 0;
};

/// Runs one case in guarded buffers. Whatever goes wrong is a failure of that case.
Outcome run_case(const Operator& op, const Case& test, Device device,
                 const Host& host = &Operator::plan);

}  // namespace opwright
