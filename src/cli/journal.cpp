#include "cli/journal.hpp"

#include <sys/prctl.h>

#include <csignal>
#include <cstring>
#include <iomanip>

#include "core/fail.hpp"
#include "core/interruption.hpp"
#include "core/process.hpp"

namespace opwright::cli {
namespace {

constexpr const char* kPathVariable = "OPWRIGHT_TEST_JOURNAL";
constexpr int kWantsSuccessor = 75;  // EX_TEMPFAIL

// A record is one of these letters, and after the last two an outcome.
constexpr char kStarted = 'S';
constexpr char kFinished = 'F';
constexpr char kCrashed = 'C';

void write(std::ostream& file, char kind, const Outcome& outcome) {
  file << kind << std::quoted(outcome.failure) << std::quoted(outcome.skipped)
       << std::quoted(outcome.policy) << outcome.seconds << std::endl;  // NOLINT: it must flush.
}

struct Records {
  explicit Records(const std::string& path) {
    std::ifstream file(path);
    for (char kind = 0; file >> kind;) {
      is_in_a_case = kind == kStarted;
      if (is_in_a_case) {
        // The worker that starts a case has printed every outcome before it.
        if (!entries.empty()) entries.back().is_news = false;
        continue;
      }
      Outcome& outcome = entries.emplace_back(Journal::Entry{{}, kind == kCrashed}).outcome;
      file >> std::quoted(outcome.failure) >> std::quoted(outcome.skipped) >>
          std::quoted(outcome.policy) >> outcome.seconds;
    }
  }

  std::vector<Journal::Entry> entries;
  bool is_in_a_case = false;
};

std::string ending_of(const ProgramResult& result) {
  if (result.signal == 0) return fmt::format("exited with status {}", result.status);
  return fmt::format("crashed with signal {} ({})", result.signal, strsignal(result.signal));
}

}  // namespace

Journal::Journal() {
  const char* path = std::getenv(kPathVariable);
  if (path == nullptr) return;
  earlier_ = Records(path).entries;
  file_.open(path, std::ios::app);
  if (!file_) fail(ErrorKind::unreadable, "cannot write {}", path);
  unsetenv(kPathVariable);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
}

Journal::Entry Journal::outcome_of(const std::string& name, const std::function<Outcome()>& run) {
  if (is_replaying()) {
    earlier_[next_].outcome.name = name;
    return earlier_[next_++];
  }
  std::fflush(stdout);
  file_ << kStarted << std::flush;
  Outcome outcome = run();
  write(file_, kFinished, outcome);
  return {std::move(outcome), true};
}

void Journal::start_afresh() const {
  if (!is_supervised()) return;
  std::fflush(stdout);
  std::_Exit(kWantsSuccessor);
}

ExitStatus supervise() {
  ScratchFolder folder;
  const std::string path = folder.new_file("journal");
  setenv(kPathVariable, path.c_str(), 1);
  setenv("TMPDIR", folder.path().c_str(), 1);  // So a worker that crashes leaves no file behind.
  while (true) {
    const ProgramResult result = run_self();
    for (const int signal : {SIGHUP, SIGINT, SIGPIPE, SIGTERM}) {
      if (result.signal == signal) end_by_signal(signal);
    }
    if (Records(path).is_in_a_case) {
      std::ofstream file(path, std::ios::app);
      write(file, kCrashed,
            {.failure = fmt::format("the process {}; to debug it, repeat it with --in-process",
                                    ending_of(result))});
      if (!file) fail(ErrorKind::unreadable, "cannot write {}", path);
    } else if (result.status >= kSuccess && result.status <= kUsage) {
      return static_cast<ExitStatus>(result.status);
    } else if (result.status != kWantsSuccessor) {
      fail(ErrorKind::device, "the process {} outside any case", ending_of(result));
    }
  }
}

}  // namespace opwright::cli
