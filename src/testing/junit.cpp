#include "testing/junit.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"

namespace opwright {
namespace {

std::string escaped(std::string_view text) {
  std::string result;
  // XML has no way to write the other control characters.
  for (const char c : printable(text, "\n\t")) {
    if (std::string_view("<>&\"\n\t").find(c) != std::string_view::npos) {
      result += fmt::format("&#{};", static_cast<int>(c));
    } else {
      result += c;
    }
  }
  return result;
}

std::string format_case(const std::string& suite, const Outcome& outcome) {
  const std::string start = fmt::format(R"(    <testcase classname="{}" name="{}" time="{:.6f}")",
                                        escaped(suite), escaped(outcome.name), outcome.seconds);
  if (outcome.passed()) return start + "/>\n";
  if (outcome.failure.empty()) {
    return fmt::format("{}>\n      <skipped message=\"{}\"/>\n    </testcase>\n", start,
                       escaped(outcome.skipped));
  }
  const std::string_view failure = outcome.failure;
  return fmt::format("{}>\n      <failure message=\"{}\">{}</failure>\n    </testcase>\n", start,
                     escaped(failure.substr(0, failure.find('\n'))), escaped(failure));
}

}  // namespace

std::string format_junit(const std::vector<SuiteOutcome>& suites) {
  std::string body;
  std::size_t tests = 0;
  std::size_t failures = 0;
  for (const auto& [name, cases] : suites) {
    const std::size_t failed = std::ranges::count_if(
        cases, [](const Outcome& outcome) { return !outcome.failure.empty(); });
    body += fmt::format("  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\">\n", escaped(name),
                        cases.size(), failed);
    for (const Outcome& outcome : cases) body += format_case(name, outcome);
    body += "  </testsuite>\n";
    tests += cases.size();
    failures += failed;
  }
  return fmt::format("{} tests=\"{}\" failures=\"{}\">\n{}</testsuites>\n", kJUnitStart, tests,
                     failures, body);
}

}  // namespace opwright
