// One reader for each dialect. They report what they cannot read, and leave the rest to lint.
#pragma once

#include <vector>

#include "formats/yaml.hpp"
#include "spec/spec.hpp"

namespace opwright {

/// The revision of the native dialect that this opwright reads and prints.
inline constexpr int kNativeRevision = 1;

std::vector<OpSpec> read_native(const yaml::Node& root, Diagnostics& diagnostics);
/// One spec for each version.
std::vector<OpSpec> read_plugin_config(const yaml::Node& root, Diagnostics& diagnostics);
std::vector<OpSpec> read_tpg(const yaml::Node& root, Diagnostics& diagnostics);

}  // namespace opwright
