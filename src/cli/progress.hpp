#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <string_view>

#include "cli/say.hpp"

namespace opwright::cli {

/// Says on standard error how far a long run is: in place on a terminal, else now and then.
class Progress {
 public:
  explicit Progress(std::size_t steps) : steps_(steps) {}

  void begin(std::string_view step) {
    ++begun_;
    if (!is_terminal_ && Clock::now() - last_said_ < std::chrono::seconds(5)) return;
    last_said_ = Clock::now();
    say(stderr, "[{}/{}] {}{}", begun_, steps_, step, is_terminal_ ? "" : "\n");
  }

  /// Makes room for other output.
  void erase() const {
    if (is_terminal_) fmt::print(stderr, "\r\x1B[K");
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::size_t steps_;
  std::size_t begun_ = 0;
  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  Clock::time_point last_said_ = Clock::now();
};

}  // namespace opwright::cli
