#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "spec/spec.hpp"

namespace opwright {

/// The operators of a file in any dialect, and what is wrong with it.
struct SpecFile {
  /// Empty if there are errors.
  std::vector<OpSpec> specs;
  Diagnostics diagnostics;
  /// Whether all of it is in the native dialect.
  bool is_native = true;
};

/// `name` is what diagnostics call the text.
SpecFile read_specs(std::string name, std::string text);

/// Throws only if the file cannot be read at all.
SpecFile read_spec_file(const std::filesystem::path& path);

/// Throws `unreadable`, with every error, unless the file is sound.
std::vector<OpSpec> load_specs(const std::filesystem::path& path);

/// The spec of that name and version. An empty name does if there is one operator, and an empty
/// version means the newest. Throws `unreadable`, with the choices, if that settles on none.
const OpSpec& select_spec(const std::vector<OpSpec>& specs, std::string_view name,
                          std::string_view version);

/// A file that a spec names, looked for relative to the spec and then beside it.
std::optional<std::filesystem::path> find_beside(const std::filesystem::path& spec_file,
                                                 const std::filesystem::path& named);

/// In the native dialect. Reading it gives the same specs.
std::string print_specs(const std::vector<OpSpec>& specs);

}  // namespace opwright
