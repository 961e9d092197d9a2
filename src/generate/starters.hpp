// The files that a project starts with, and that are its author's from then on.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "generate/names.hpp"

namespace opwright::generate {

inline constexpr std::string_view kSpecFileName = "spec.yaml";

struct File {
  /// From the project's folder.
  std::filesystem::path path;
  std::string text;
};

/// All but the spec. `prefix` is where the build looks for opwright if it is not told.
std::vector<File> starter_files(std::string_view library,
                                const std::vector<OperatorNames>& operators,
                                const std::filesystem::path& prefix);

}  // namespace opwright::generate
