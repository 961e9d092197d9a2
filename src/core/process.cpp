#include "core/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "core/interruption.hpp"
#include "core/text.hpp"

namespace opwright {
namespace {

namespace fs = std::filesystem;

pid_t start(std::vector<std::string>& arguments, const std::string& log) {
  std::vector<char*> pointers(arguments.size() + 1);
  std::ranges::transform(arguments, pointers.begin(),
                         [](std::string& text) { return text.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  // The child leads a process group of its own, and does not inherit our blocked signals.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);

  const Uninterrupted step;
  pid_t child = 0;
  const int code =
      posix_spawnp(&child, pointers[0], &actions, &attributes, pointers.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (code != 0)
    fail(ErrorKind::unreadable, "cannot start {}: {}", arguments[0], std::strerror(code));
  step.leftovers().children.insert(child);
  return child;
}

int finish(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  kill(-child, SIGKILL);
  Uninterrupted().leftovers().children.erase(child);
  return status;
}

}  // namespace

ScratchFolder::ScratchFolder() : path_((fs::temp_directory_path() / "opwright-XXXXXX").string()) {
  const Uninterrupted step;
  if (mkdtemp(path_.data()) == nullptr)
    fail(ErrorKind::unreadable, "cannot create {}: {}", path_, std::strerror(errno));
  step.leftovers().paths.insert(path_);
}

ScratchFolder::~ScratchFolder() {
  const Uninterrupted step;
  std::error_code ignored;
  fs::remove_all(path_, ignored);
  step.leftovers().paths.erase(path_);
}

std::string ScratchFolder::new_file(std::string_view extension) {
  return fmt::format("{}/{}.{}", path_, files_++, extension);
}

ProgramResult run_program(std::vector<std::string> arguments) {
  constexpr std::size_t kLargestLog = 64 << 20;
  constexpr std::size_t kKeptBytes = 2000;
  ScratchFolder folder;
  const std::string log = folder.new_file("log");
  const int status = finish(start(arguments, log));
  const std::string printed = read_file(log, kLargestLog);
  return {.status = WIFSIGNALED(status) ? -1 : WEXITSTATUS(status),
          .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
          .output = std::string(
              trim(printed.substr(printed.size() - std::min(printed.size(), kKeptBytes))))};
}

}  // namespace opwright
