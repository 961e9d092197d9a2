#pragma once

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace opwright {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

/// A file or a pipe that is read in parts. Every failure is `unreadable`.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);

  /// The next `most` bytes, or as many as are left.
  std::string read(std::size_t most);

 private:
  std::filesystem::path path_;
  std::unique_ptr<std::FILE, CloseFile> file_;
};

/// A file that is written in parts, and takes its name only when it is whole. A link is followed,
/// and a device or a pipe is written to directly. Every failure is `unreadable`.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  ~OutputFile();

  void write(std::string_view bytes);
  /// Replaces any file of that name, whose permissions it keeps.
  void publish();

 private:
  std::filesystem::path path_;
  std::filesystem::path target_;
  std::filesystem::path draft_;
  std::unique_ptr<std::FILE, CloseFile> file_;
};

/// The bytes of a file. Throws `unreadable` if it cannot be read or is larger than `limit`.
std::string read_file(const std::filesystem::path& path, std::size_t limit);

/// Throws `unreadable` if `path` exists, so that a command can say so before it does any work.
void require_new_file(const std::filesystem::path& path);

/// The running program.
std::filesystem::path own_program();
/// The lib/ beside the running program's bin/, in a build folder and an install prefix alike.
std::filesystem::path own_library_folder();

enum class IfExists { refuse, replace };

/// Writes the whole file or nothing. Throws `unreadable` on failure.
void write_file(const std::filesystem::path& path, std::string_view bytes,
                IfExists if_exists = IfExists::refuse);

}  // namespace opwright
