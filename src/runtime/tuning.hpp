// Has plans follow the files that `opwright tune` writes. A process may hold several copies of the
// runtime, one in each host's library, so the files are named by the environment, which all share.
#pragma once

#include <optional>
#include <string>

#include "opwright/instance.hpp"

namespace opwright {

inline constexpr const char* kTuningVariable = "OPWRIGHT_TUNING";

/// What a tuning is valid for: a GPU's model, or a CPU's with the threads that a plan is for.
std::string device_name(Device device, int threads);

/// Whether `plan` takes no more workspace than the default does, or else than the operator's bound,
/// or without one than `workspace_limit`.
bool keeps_workspace_bound(const Instance& instance, const Plan& plan, const Plan& by_default);

/// The plan that the user's tuning has in the place of `by_default`, if there is one. A file that
/// cannot be read is an error. A choice that does not suit is passed over, with one warning.
std::optional<Plan> tuned_plan(const Instance& instance, const Plan& by_default, int threads);

}  // namespace opwright
