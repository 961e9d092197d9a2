// Checks that a command makes before its work, so that none is lost.
#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "cli/command.hpp"
#include "core/fail.hpp"
#include "core/files.hpp"

namespace opwright::cli {

inline void require_place_for_file(const std::filesystem::path& path) {
  if (path.has_parent_path() && !is_directory(path.parent_path())) {
    fail(ErrorKind::unreadable, "cannot write {}: there is no such folder", path.string());
  }
  if (!path.has_filename() || is_directory(path)) {
    fail(ErrorKind::unreadable, "cannot write '{}': it is not the name of a file", path.string());
  }
}

/// A report may replace an earlier one, which begins with `start`, but no other file.
inline void require_room_for_report(const std::filesystem::path& path, std::string_view start) {
  require_place_for_file(path);
  if (!is_regular_file(path) || is_empty(path)) return;
  std::string found(start.size(), '\0');
  std::ifstream(path, std::ios::binary).read(found.data(), std::ssize(found));
  if (found != start) require_new_file(path);
}

/// --force, without which a command replaces no file.
class ForceOption {
 public:
  Option option() { return {"--force", &is_given_, "Replace an output that exists"}; }

  IfExists if_exists() const { return is_given_ ? IfExists::replace : IfExists::refuse; }

  void require_room(const std::filesystem::path& path) const {
    require_place_for_file(path);
    if (is_given_ || !exists(symlink_status(path))) return;
    fail(ErrorKind::unreadable, "{} exists already: choose another name, or pass --force",
         path.string());
  }

 private:
  bool is_given_ = false;
};

}  // namespace opwright::cli
