// Finds the fastest of a workload's candidates, by the rules in docs/tuning.md.
#pragma once

#include <string>
#include <vector>

#include "formats/tuning_file.hpp"
#include "testing/bench.hpp"

namespace opwright {

struct Contender {
  Tunables tunables;
  Plan plan;
};

struct Field {
  /// Those that may take the default's place, after the default itself.
  std::vector<Contender> contenders;
  /// Each of the others' policy, with the reason.
  std::vector<std::string> exclusions;
};

/// Runs each distinct candidate, but times none. Throws if the default's result is wrong.
Field screen_candidates(Bench& bench);

/// Times them in turns. The choice has no tunables if the default stays. Its `call` is empty.
TunedChoice fastest_of(const std::vector<Contender>& contenders,
                       const std::function<double(const Plan&)>& time);

}  // namespace opwright
