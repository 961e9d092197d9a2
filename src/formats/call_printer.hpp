// A bound call as text.
#pragma once

#include <string>

#include "opwright/call.hpp"
#include "spec/spec.hpp"

namespace opwright {

/// A JSON object, as a case has its `attrs`. Of a tensor it has only the first values.
std::string print_attributes(const Attributes& attributes);

/// A line of a workload file, which `bench` and `tune` bind to a call with the same `call_key`.
std::string print_workload_line(const OpSpec& declared, const Call& call);

/// All of a call that a planner's choice is taken to depend on, for a person to read too. That
/// leaves out floats and the values of weights. Tuning files store it, so it must not change.
std::string call_key(const OpSpec& declared, const Call& call);

}  // namespace opwright
