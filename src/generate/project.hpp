#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "generate/starters.hpp"
#include "generate/triton.hpp"

namespace opwright::generate {

/// What a project is made from.
struct Source {
  std::vector<OpSpec> specs;
  /// The same in the native dialect.
  std::string text;
  /// The reference scripts, golden files and Triton files that they name.
  std::vector<File> named_files;
  /// For the user.
  std::vector<std::string> notes;
};

/// Leaves out the operators that name no tensors, with a note, or refuses if that leaves none.
Source source_from(std::vector<OpSpec> specs);

/// As `source_from`, for a file in any dialect. A native one keeps its comments.
Source read_source(const std::filesystem::path& file);

/// The one operator's name, or else `otherwise`, as an identifier.
std::string library_name(const std::vector<OpSpec>& specs, const std::string& otherwise);

struct Report {
  std::vector<std::filesystem::path> written;
  std::vector<std::filesystem::path> kept;
  std::vector<std::string> notes;
};

/// Writes the files that `folder` lacks, and touches no other. If it has a spec, they follow that.
/// An empty `library` means the usual name.
Report write_project(Source source, const std::filesystem::path& folder, std::string library,
                     Starters starters);

/// Puts the opwright at `prefix` in CMake's registry of the user's packages, if that can be
/// written. A project's build then finds it, though the project holds no path.
void register_with_cmake(const std::filesystem::path& prefix);

/// The step of a project's build that turns its spec into the files of glue.hpp. It also writes
/// `written.d`, which tells the build what else they were made from.
void write_glue(const std::filesystem::path& spec_file, const std::filesystem::path& folder,
                const std::string& library, const TritonOptions& triton = {});

}  // namespace opwright::generate
