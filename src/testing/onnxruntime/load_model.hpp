#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "opwright/device.hpp"

namespace opwright::onnxruntime {

/// What `add_session_config_entry` takes.
using SessionEntries = std::map<std::string, std::string>;

/// Makes a session of a model, as an application would. With no device, that is on the GPU if both
/// it and its provider are there. Returns which runtime and provider took it. Throws `refused` with
/// the runtime's reason, and `unavailable` if the runtime or the provider is not there.
std::string load_model(const std::filesystem::path& model,
                       const std::vector<std::string>& libraries, const SessionEntries& entries,
                       std::optional<DeviceKind> device);

}  // namespace opwright::onnxruntime
