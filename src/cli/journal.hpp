// Lets `test` outlive a crash. A supervisor runs the command again as a worker, which records each
// case in a journal. After a crash the next worker reads that, and goes on from the case after.
#pragma once

#include <fstream>
#include <functional>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "testing/runner.hpp"

namespace opwright::cli {

class Journal {
 public:
  /// The one that a supervisor has given this process. Without one it records nothing.
  Journal();

  bool is_supervised() const { return file_.is_open(); }
  /// Whether earlier workers have printed all that comes before the next case.
  bool is_replaying() const { return next_ < earlier_.size(); }

  struct Entry {
    Outcome outcome;
    /// Whether no earlier worker has printed it.
    bool is_news;
  };
  /// The outcome of the next case, from an earlier worker or else from `run`.
  Entry outcome_of(const std::string& name, const std::function<Outcome()>& run);

  /// Ends this worker so that another goes on, if there is a supervisor.
  void start_afresh() const;

 private:
  std::ofstream file_;
  std::vector<Entry> earlier_;
  std::size_t next_ = 0;
};

/// Runs workers until one ends outside a case.
ExitStatus supervise();

}  // namespace opwright::cli
