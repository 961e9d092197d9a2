// Runs other programs, and gives them a place for their files.
#pragma once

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

}  // namespace opwright
