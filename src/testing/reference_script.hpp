#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "opwright/kernel.hpp"
#include "spec/spec.hpp"

namespace opwright {

/// Calls `ref(inputs, attributes, version)` of a NumPy script with the python3 on PATH, and gives
/// the outputs that it returns. Names are those of `spec`. Throws `unreadable` if the script
/// fails, since a host takes `unavailable` for a reason to skip the case.
std::map<std::string, Tensor> run_reference_script(const std::filesystem::path& script,
                                                   const OpSpec& declared, const Call& call,
                                                   Views inputs);

}  // namespace opwright
