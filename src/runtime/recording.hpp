#pragma once

#include "opwright/operator.hpp"

namespace opwright {

inline constexpr const char* kRecordingVariable = "OPWRIGHT_RECORD";

/// Adds the call, once, to the workload file that the variable names, if it is set. Throws
/// `unreadable` if that cannot be written, or is some other file.
void record_call(const Operator& op, const Call& call);

}  // namespace opwright
