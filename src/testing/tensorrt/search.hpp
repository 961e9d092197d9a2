// Finds what a plugin supports, by asking about one port after another as the builder does.
#pragma once

#include <vector>

#include "testing/tensorrt/loaded.hpp"

namespace opwright::tensorrt {

struct Supported {
  std::vector<Profile> profiles;
  /// The furthest port that the plugin was asked about.
  std::size_t reached = 0;
};

/// Every way to give formats to the ports, with the types that they have. At most 100, as in
/// TensorRT by default.
Supported find_formats(LoadedPlugin& plugin, const Profile& profile);

/// Every way to give types to the inputs, each in the first format that suits it. At most 1,024.
Supported find_input_types(LoadedPlugin& plugin, const Profile& profile);

}  // namespace opwright::tensorrt
