#pragma once

#include <filesystem>

#include "testing/tensorrt/loaded.hpp"

namespace opwright::tensorrt {

/// The versions of TensorRT that the build found, the newest first.
const std::vector<int>& built_majors();

/// A plugin library, which stays loaded for the life of the process.
class PluginLibrary {
 public:
  /// Throws as `inspect_library` does.
  explicit PluginLibrary(const std::filesystem::path& path);

  const LibraryInfo& info() const { return info_; }
  const LoadedCreators& creators() const { return creators_; }

  /// Whether its plugins will now run on that device. Only opwright's adapter can use the CPU.
  bool run_on(Device device) const;

 private:
  template <typename Function>
  Function* find(const char* name) const;
  std::optional<int> find_major(const std::filesystem::path& path) const;

  void* handle_ = nullptr;
  LibraryInfo info_;
  LoadedCreators creators_;
};

}  // namespace opwright::tensorrt
