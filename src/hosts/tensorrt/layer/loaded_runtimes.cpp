#include "hosts/tensorrt/layer/loaded_runtimes.hpp"

#include <link.h>

#include "core/text.hpp"

namespace opwright::tensorrt {

std::optional<int> major_in_file_name(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  const std::size_t suffix = name.find(".so.");
  if (!name.starts_with("libnvinfer") || suffix == std::string_view::npos) return std::nullopt;
  const std::string_view version = name.substr(suffix + 4);
  return parse_int(version.substr(0, version.find('.')));
}

std::vector<LoadedRuntime> loaded_runtimes() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t /*size*/, void* found) {
        static_cast<std::vector<std::string>*>(found)->emplace_back(library->dlpi_name);
        return 0;
      },
      &paths);
  std::vector<LoadedRuntime> runtimes;
  for (const char* name : {"/libnvinfer.so.", "/libnvinfer_lean.so."}) {
    for (const std::string& path : paths) {
      const std::optional<int> major = major_in_file_name(path);
      if (major && path.find(name) != std::string::npos) runtimes.push_back({path, *major});
    }
  }
  return runtimes;
}

}  // namespace opwright::tensorrt
