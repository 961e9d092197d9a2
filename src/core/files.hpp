#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace opwright {

/// The bytes of a file. Throws `unreadable` if it cannot be read or is larger than `limit`.
std::string read_file(const std::filesystem::path& path, std::size_t limit);

/// Throws `unreadable` if `path` exists, so that a command can say so before it does any work.
void require_new_file(const std::filesystem::path& path);

enum class IfExists { refuse, replace };

/// Writes the whole file or nothing. Throws `unreadable` on failure.
void write_file(const std::filesystem::path& path, std::string_view bytes,
                IfExists if_exists = IfExists::refuse);

}  // namespace opwright
