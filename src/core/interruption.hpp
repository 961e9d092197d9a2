// What a command must not leave behind when it is interrupted.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <mutex>
#include <set>

namespace opwright {

struct Leftovers {
  /// Files and folders to remove.
  std::set<std::filesystem::path> paths;
  /// Children to kill, each of which leads a process group.
  std::set<pid_t> children;
  /// Children that clean up after themselves, and so are sent the signal and waited for.
  std::set<pid_t> delegates;
};

/// While one exists, an interruption waits. So a file or a child is made and listed in one step,
/// and files that belong together are all published or none is.
class Uninterrupted {
 public:
  Uninterrupted();
  Leftovers& leftovers() const;

 private:
  std::lock_guard<std::recursive_mutex> lock_;
};

/// From now on SIGHUP, SIGINT and SIGTERM clear the leftovers before they end the process. It is
/// for a program to call before it starts a thread, and never for a library.
void clean_up_when_interrupted();

/// Clears the leftovers, and ends the process as that signal would.
[[noreturn]] void end_by_signal(int signal);

}  // namespace opwright
