// Has Triton compile the kernel that a spec names, and writes the result as C++.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "spec/spec.hpp"

namespace opwright::generate {

struct TritonOptions {
  /// As 90. With none, no kernel is compiled.
  std::vector<int> compute_capabilities;
  std::string python = "python3";
};

struct TritonSource {
  /// Statements that define the arrays `parameters` and `binaries` of triton_glue.hpp.
  std::string definitions;
  /// The user's Python files that it was compiled from.
  std::vector<std::filesystem::path> files;
};

/// Throws `unreadable`, with what Python printed, if that fails.
TritonSource compile_triton(const std::filesystem::path& spec_file, const OpSpec& spec,
                            const TritonKernel& kernel, const TritonOptions& options);

}  // namespace opwright::generate
