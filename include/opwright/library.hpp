#pragma once

#include <string>
#include <vector>

#include "opwright/operator.hpp"

namespace opwright {

/// The operators of a generated project.
struct Library {
  /// PyTorch's namespace for them, and the ONNX domain of those whose spec names none.
  std::string name;
  /// Where its spec was when it was built. Reference scripts are looked for there.
  std::string spec_file;
  /// The newest version of each.
  std::vector<Operator> operators;
  /// Those and the older ones, which only TensorRT can tell apart.
  std::vector<Operator> all_versions;
};

/// Takes any of a project's libraries, which then stays loaded. Throws `unreadable` if the file is
/// something else, or was built against opwright 0.1.0, which had no stable binary interface.
Library load_library(const std::string& path);

/// Whether `path` can be loaded, and comes from a generated project.
bool is_generated_library(const std::string& path);

}  // namespace opwright
