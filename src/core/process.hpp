// Runs other programs, and gives them a place for their files.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace opwright {

/// A new folder, which is removed with all that it holds.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  /// A path in it that has not been given before.
  std::string new_file(std::string_view extension);
  const std::string& path() const { return path_; }

 private:
  std::string path_;
  int files_ = 0;
};

struct ProgramResult {
  /// Both are 0 after a success. The signal is the one that ended the program, if any did.
  int status = 0;
  int signal = 0;
  /// The end of its standard output and standard error.
  std::string output;
};

/// Runs a program without a shell. Nothing that it starts outlives it.
ProgramResult run_program(std::vector<std::string> arguments);

/// Runs this program again with the same arguments, environment and standard streams, and waits.
/// An interruption is passed on to it. The result has no output.
ProgramResult run_self();

/// A program that answers requests until it is destroyed. It reads a line from its descriptor 3,
/// and writes one byte there: its exit status, had it ended. Nothing that it starts outlives it.
class Coprocess {
 public:
  explicit Coprocess(std::vector<std::string> arguments) : arguments_(std::move(arguments)) {}
  ~Coprocess();
  Coprocess(const Coprocess&) = delete;
  Coprocess& operator=(const Coprocess&) = delete;

  /// Starts the program if it is not running. The output is what it printed for this request.
  ProgramResult ask(const std::string& line);

 private:
  int stop();

  std::vector<std::string> arguments_;
  std::optional<ScratchFolder> folder_;
  std::string log_;
  pid_t child_ = 0;
  int socket_ = -1;
};

}  // namespace opwright
