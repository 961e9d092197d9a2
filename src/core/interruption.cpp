#include "core/interruption.hpp"

#include <sys/wait.h>

#include <csignal>
#include <thread>

namespace opwright {
namespace {

struct State {
  std::recursive_mutex mutex;
  Leftovers leftovers;
};

// It is never destroyed, since a signal may arrive while the process exits.
State& state() {
  static auto* const instance = new State;
  return *instance;
}

// This is an ordinary thread, because a signal handler may neither lock nor allocate.
void await_interruption(sigset_t signals) {
  int signal = 0;
  sigwait(&signals, &signal);
  end_by_signal(signal);
}

}  // namespace

void end_by_signal(int signal) {
  const Uninterrupted until_the_end;
  for (const pid_t delegate : until_the_end.leftovers().delegates) {
    kill(delegate, signal);
    waitpid(delegate, nullptr, 0);
  }
  for (const pid_t child : until_the_end.leftovers().children) {
    kill(-child, SIGKILL);
    waitpid(child, nullptr, 0);
  }
  std::error_code ignored;
  for (const auto& path : until_the_end.leftovers().paths) remove_all(path, ignored);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, signal);
  std::signal(signal, SIG_DFL);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  raise(signal);
  std::abort();
}

Uninterrupted::Uninterrupted() : lock_(state().mutex) {}

Leftovers& Uninterrupted::leftovers() const { return state().leftovers; }

void clean_up_when_interrupted() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
    struct sigaction inherited {};
    sigaction(signal, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) sigaddset(&signals, signal);  // As under nohup.
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread(await_interruption, signals).detach();
}

}  // namespace opwright
