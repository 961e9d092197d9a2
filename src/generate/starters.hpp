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

enum class Starters : std::uint8_t { for_each_device, portable };

/// All but the spec. An operator gets no sources of one kind if `folder` has those of the other.
std::vector<File> starter_files(std::string_view library,
                                const std::vector<OperatorNames>& operators, Starters starters,
                                const std::filesystem::path& folder);

}  // namespace opwright::generate
