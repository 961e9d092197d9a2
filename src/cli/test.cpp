#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "cli/command.hpp"
#include "cli/device_option.hpp"
#include "cli/output_files.hpp"
#include "core/text.hpp"
#include "harness/hosts.hpp"
#include "harness/junit.hpp"
#include "harness/suite.hpp"

namespace opwright::cli {
namespace {

std::string shell_quoted(std::string_view word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-+=/.,:").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return quoted + "'";
}

void print_notes(const std::vector<std::string>& notes) {
  for (const std::string& note : notes) fmt::print("note: {}\n", note);
  std::fflush(stdout);
}

class Test final : public Command {
 public:
  std::vector<Option> options() override {
    return {
        {.name = "FILE",
         .value = &files_,
         .help = "Case files, or specs that have configs",
         .required = true},
        {"--op", &op_, "The operator, for files that do not name one", "OP"},
        {"--case", &only_, "Run only the cases of this name", "NAME"},
        device_.option(),
        {.name = "--host",
         .value = &host_,
         .help = "What the calls go through",
         .choices = {"native", "tensorrt", "onnxruntime"}},
        {"--library", &library_, "The host's plugin library; by default opwright's own", "LIB"},
        {"--junit", &junit_, "Write a JUnit report", "FILE"},
    };
  }

  ExitStatus run() override {
    if (!junit_.empty()) require_room_for_report(junit_, kJUnitStart);
    const std::vector<Suite> suites = load();
    const Device device = device_.device();
    const CaseRunner host = open_host(host_, library_);

    std::vector<SuiteOutcome> outcomes;
    outcomes.reserve(suites.size());
    for (const Suite& suite : suites) outcomes.push_back(run_suite(suite, device, host));
    if (!junit_.empty()) write_file(junit_, format_junit(outcomes), IfExists::replace);
    for (const auto& [reason, count] : skipped_) fmt::print("{} skipped: {}\n", count, reason);
    fmt::print("{} passed, {} failed\n", passed_, failed_);
    const bool each_has_cases =
        std::ranges::none_of(suites, [](const Suite& suite) { return suite.cases.empty(); });
    return failed_ == 0 && each_has_cases ? kSuccess : kFindings;
  }

 private:
  // Every file is read before any case runs, so that a slip in the last is found at once.
  std::vector<Suite> load() const {
    std::vector<Suite> suites;
    std::vector<std::string> names;
    for (const std::string& file : files_) {
      Suite suite = load_suite(
          file, op_, library_.empty() ? OtherSpecs::refuse : OtherSpecs::describe_a_plugin);
      for (const Case& test : suite.cases) names.push_back(test.name);
      std::erase_if(suite.cases, [&](const Case& test) {
        return !only_.empty() && std::ranges::count(only_, test.name) == 0;
      });
      if (only_.empty() || !suite.cases.empty()) suites.push_back(std::move(suite));
    }
    for (const std::string& name : only_) {
      if (std::ranges::count(names, name) > 0) continue;
      fail(ErrorKind::unreadable, "there is no case '{}'{}", name, suggestion(name, names));
    }
    return suites;
  }

  SuiteOutcome run_suite(const Suite& suite, Device device, const CaseRunner& host) {
    fmt::print("{}: {} {} of {} on {}\n", suite.file.string(), suite.cases.size(),
               suite.cases.size() == 1 ? "case" : "cases", suite.op.name(), to_string(device));
    print_notes(suite.notes);
    SuiteOutcome outcomes{suite.file.string()};
    for (const Case& test : suite.cases) {
      print_notes(test.notes);
      Outcome& outcome = outcomes.cases.emplace_back(host(suite.op, test, device));
      if (outcome.failure.empty()) {
        ++(outcome.passed() ? passed_ : skipped_[outcome.skipped]);
        continue;
      }
      ++failed_;
      if (!outcome.policy.empty()) outcome.failure += fmt::format("\npolicy: {}", outcome.policy);
      outcome.failure += fmt::format("\nrepeat: {}", repeat_command(suite, test, device));
      fmt::print("FAILED {}\n  {}\n", test.name, fmt::join(split(outcome.failure, '\n'), "\n  "));
    }
    return outcomes;
  }

  std::string repeat_command(const Suite& suite, const Case& test, Device device) const {
    std::string command = fmt::format("{} test {}", shell_quoted(program_invocation_name),
                                      shell_quoted(suite.file.string()));
    if (!op_.empty()) command += fmt::format(" --op {}", shell_quoted(op_));
    if (host_ != "native") command += fmt::format(" --host {}", host_);
    if (!library_.empty()) command += fmt::format(" --library {}", shell_quoted(library_));
    return fmt::format("{} --device {} --case {}", command, device.is_cuda() ? "cuda" : "cpu",
                       shell_quoted(test.name));
  }

  std::vector<std::string> files_;
  std::string op_;
  std::vector<std::string> only_;
  DeviceOption device_;
  std::string host_ = "native";
  std::string library_;
  std::string junit_;
  int passed_ = 0;
  int failed_ = 0;
  std::map<std::string, int> skipped_;
};

const Registration<Test> kTest("test", "Run conformance cases");

}  // namespace
}  // namespace opwright::cli
