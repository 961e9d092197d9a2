// What a TensorRT plugin library holds, in none of TensorRT's types. The library is loaded, so its
// code runs; TensorRT is needed only if the library itself links it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "hosts/tensorrt/layer/fields.hpp"
#include "opwright/tensorrt.hpp"

namespace opwright::tensorrt {

struct CreatorInfo {
  std::string name;
  std::string version;
  std::string name_space;
  /// Any IPluginV2 counts as `v2_dynamic_ext`.
  Interface interface = Interface::v3;
  std::vector<FieldInfo> fields;
};

/// Whether a registry would take one for the other.
inline bool is_same_plugin(const CreatorInfo& a, const CreatorInfo& b) {
  return a.name == b.name && a.version == b.version && a.name_space == b.name_space;
}

struct LibraryInfo {
  /// Why the system could not load it, which names a missing library or symbol; or empty.
  std::string load_failure;
  /// The TensorRT that it was built for, if it shows that.
  std::optional<int> major;
  /// Whether it has `getCreators` or `getPluginCreators`, which the registry's `loadLibrary` needs.
  /// If not, the creators are those that loading it put in the global registry.
  bool has_entry_point = false;
  std::vector<CreatorInfo> creators;
};

/// Throws `unreadable` if there is no such file, and `unavailable` if this opwright was built
/// without a TensorRT that suits the library.
LibraryInfo inspect_library(const std::filesystem::path& library);

/// What a plugin says once it has been created.
struct PluginProbe {
  /// What it logged, if it could not be created or asked. The rest is then empty.
  std::string refusal;
  std::size_t output_count = 0;
  /// The types of the inputs that it takes together, in some format. At most 1,024.
  std::vector<std::vector<DType>> input_types;
};

/// Creates one of the plugins that `inspect_library` lists. An extent may be -1. With no shapes, no
/// types are asked for. Throws `unavailable` for a plugin that opwright cannot drive.
PluginProbe probe_plugin(const std::filesystem::path& library, const CreatorInfo& creator,
                         const std::vector<Field>& fields, const std::vector<Dims>& input_shapes);

}  // namespace opwright::tensorrt
