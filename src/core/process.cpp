#include "core/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <utility>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "core/interruption.hpp"
#include "core/text.hpp"

namespace opwright {
namespace {

namespace fs = std::filesystem;

constexpr int kRequestDescriptor = 3;

struct Launch {
  std::string program;
  std::vector<std::string> arguments;
  /// Takes its standard output and error. With one, it leads a process group and has no input.
  std::string log;
  int requests = -1;
};

pid_t start(Launch launch) {
  std::vector<char*> pointers(launch.arguments.size() + 1);
  std::ranges::transform(launch.arguments, pointers.begin(),
                         [](std::string& text) { return text.data(); });
  const bool is_apart = !launch.log.empty();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (is_apart) {
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, launch.log.c_str(),
                                     O_WRONLY | O_CREAT | O_APPEND, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  }
  if (launch.requests >= 0)
    posix_spawn_file_actions_adddup2(&actions, launch.requests, kRequestDescriptor);
  // The child does not inherit our blocked signals.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes,
                           (is_apart ? POSIX_SPAWN_SETPGROUP : 0) | POSIX_SPAWN_SETSIGMASK);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);

  const Uninterrupted step;
  pid_t child = 0;
  const int code =
      posix_spawnp(&child, launch.program.c_str(), &actions, &attributes, pointers.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (code != 0)
    fail(ErrorKind::unreadable, "cannot start {}: {}", launch.program, std::strerror(code));
  (is_apart ? step.leftovers().children : step.leftovers().delegates).insert(child);
  return child;
}

int finish(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  const Uninterrupted step;
  if (step.leftovers().children.erase(child) > 0) kill(-child, SIGKILL);
  step.leftovers().delegates.erase(child);
  return status;
}

std::string end_of(const std::string& log) {
  constexpr std::size_t kLargestLog = 64 << 20;
  constexpr std::size_t kKeptBytes = 2000;
  const std::string printed = read_file(log, kLargestLog);
  return std::string(trim(printed.substr(printed.size() - std::min(printed.size(), kKeptBytes))));
}

ProgramResult result_of(int status, std::string output) {
  return {.status = WIFSIGNALED(status) ? -1 : WEXITSTATUS(status),
          .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
          .output = std::move(output)};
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
  ScratchFolder folder;
  const std::string log = folder.new_file("log");
  const int status = finish(start({arguments.front(), std::move(arguments), log}));
  return result_of(status, end_of(log));
}

ProgramResult run_self() {
  constexpr std::size_t kLongestCommand = 64 << 20;
  const std::string command = read_file("/proc/self/cmdline", kLongestCommand);
  Launch launch{own_program()};
  for (std::size_t at = 0; at < command.size(); at += launch.arguments.back().size() + 1)
    launch.arguments.emplace_back(command.c_str() + at);
  return result_of(finish(start(std::move(launch))), "");
}

Coprocess::~Coprocess() {
  if (child_ == 0) return;
  kill(-child_, SIGKILL);
  stop();
}

int Coprocess::stop() {
  close(std::exchange(socket_, -1));
  return finish(std::exchange(child_, 0));
}

ProgramResult Coprocess::ask(const std::string& line) {
  if (child_ == 0) {
    log_ = folder_.emplace().new_file("log");
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      fail(ErrorKind::unreadable, "cannot connect to {}: {}", arguments_[0], std::strerror(errno));
    const std::unique_ptr<std::FILE, CloseFile> theirs(fdopen(ends[1], "r"));
    socket_ = ends[0];
    child_ = start({arguments_[0], arguments_, log_, ends[1]});
  }
  const std::string request = line + '\n';
  unsigned char status = 0;
  const bool has_answered = send(socket_, request.data(), request.size(), MSG_NOSIGNAL) > 0 &&
                            TEMP_FAILURE_RETRY(recv(socket_, &status, 1, 0)) == 1;
  ProgramResult result = has_answered ? ProgramResult{.status = status} : result_of(stop(), "");
  // A program that has ended without an answer has failed, whatever its status.
  if (!has_answered && result.status == 0) result.status = 1;
  result.output = end_of(log_);
  fs::resize_file(log_, 0);
  return result;
}

}  // namespace opwright
