#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace opwright::tensorrt {

struct LoadedRuntime {
  std::string path;
  int major = 0;
};

/// The major version that a name such as libnvinfer.so.10.3 gives.
std::optional<int> major_in_file_name(std::string_view path);

/// The TensorRT libraries in this process, however they were loaded, with the full ones first.
std::vector<LoadedRuntime> loaded_runtimes();

}  // namespace opwright::tensorrt
