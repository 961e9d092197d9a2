#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "testing/runner.hpp"

namespace opwright {

struct SuiteOutcome {
  std::string name;
  std::vector<Outcome> cases;
};

/// What every report starts with.
inline constexpr std::string_view kJUnitStart =
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"opwright\"";

std::string format_junit(const std::vector<SuiteOutcome>& suites);

}  // namespace opwright
