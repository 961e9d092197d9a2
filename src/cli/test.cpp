#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "cli/command.hpp"
#include "cli/device_option.hpp"
#include "cli/journal.hpp"
#include "cli/output_files.hpp"
#include "cli/say.hpp"
#include "core/gpu.hpp"
#include "core/text.hpp"
#include "runtime/registry.hpp"
#include "testing/guarded.hpp"
#include "testing/hosts.hpp"
#include "testing/junit.hpp"
#include "testing/spec_suite.hpp"
#include "testing/trial.hpp"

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
  for (const std::string& note : notes) say("note: {}\n", note);
  std::fflush(stdout);
}

// After a kernel's bad access, CUDA fails every later call of the process.
bool is_lost(Device device) {
  try {
    if (device.is_cuda()) gpu::synchronize(device.index, nullptr);
    return false;
  } catch (const Error&) {
    return true;
  }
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
        {"--library", &libraries_,
         "A generated project's library, or any other of the host's. The host loads the last",
         "LIB"},
        {"--junit", &junit_, "Write a JUnit report", "FILE"},
        {"--in-process", &is_in_process_, "For a debugger: let a crash end the command"},
        {"--no-guards", &has_no_guards_, "For a sanitizer: put no poison around tensors"},
    };
  }

  ExitStatus run() override {
    if (!junit_.empty()) require_room_for_report(junit_, kJUnitStart);
    if (!is_in_process_ && !journal_.is_supervised()) return supervise();
    if (has_no_guards_) drop_guard_bands();
    load_libraries();
    const std::vector<Suite> suites = load();
    const Device device = device_.device();
    const CaseRunner host =
        open_host(host_, host_ == "native" || libraries_.empty() ? "" : libraries_.back());

    std::vector<SuiteOutcome> outcomes;
    outcomes.reserve(suites.size());
    for (const Suite& suite : suites) outcomes.push_back(run_suite(suite, device, host));
    if (!junit_.empty()) write_file(junit_, format_junit(outcomes), IfExists::replace);
    for (const auto& [reason, count] : skipped_) say("{} skipped: {}\n", count, reason);
    say("{} passed, {} failed{}\n", passed_, failed_,
        passed_ > 0 && compared_ == 0 ? ", but nothing independent was compared" : "");
    const bool each_has_cases =
        std::ranges::none_of(suites, [](const Suite& suite) { return suite.cases.empty(); });
    // A run in which every case was skipped has shown nothing.
    return failed_ == 0 && passed_ > 0 && each_has_cases ? kSuccess : kFindings;
  }

 private:
  // The host's own library may be anybody's.
  void load_libraries() {
    for (const std::string& path : libraries_) {
      if (host_ == "native" || &path != &libraries_.back() || is_generated_library(path))
        generated_.push_back(load_library(path));
    }
  }

  std::vector<Suite> suites_in(const std::string& file) const {
    std::vector<Operator> own;
    for (const Library& library : generated_) {
      const auto& operators = host_ == "onnxruntime" ? library.operators : library.all_versions;
      own.insert(own.end(), operators.begin(), operators.end());
    }
    std::vector<Suite> suites;
    if (!own.empty() && is_spec_file(file)) suites = load_library_suites(file, op_, own);
    if (!suites.empty()) return suites;
    const bool has_foreign_plugin = generated_.size() < libraries_.size();
    Suite suite = load_suite(
        file, op_, has_foreign_plugin ? OtherSpecs::describe_a_plugin : OtherSpecs::refuse,
        known_operators(generated_));
    for (const Library& library : generated_) {
      const auto is_suites = [&](const Operator& op) { return &op.spec() == &suite.op.spec(); };
      if (!is_spec_file(file) && std::ranges::any_of(library.operators, is_suites))
        use_reference_script(suite, library.spec_file);
    }
    return {suite};
  }

  // Every file is read before any case runs, so that a slip in the last is found at once.
  std::vector<Suite> load() const {
    std::vector<Suite> suites;
    std::vector<std::string> names;
    for (const std::string& file : files_) {
      for (Suite& suite : suites_in(file)) {
        for (const Case& test : suite.cases) names.push_back(test.name);
        std::erase_if(suite.cases, [&](const Case& test) {
          return !only_.empty() && std::ranges::count(only_, test.name) == 0;
        });
        if (only_.empty() || !suite.cases.empty()) suites.push_back(std::move(suite));
      }
    }
    for (const std::string& name : only_) {
      if (std::ranges::count(names, name) > 0) continue;
      fail(ErrorKind::unreadable, "there is no case '{}'{}", name, suggestion(name, names));
    }
    return suites;
  }

  // Whether the expected values would come from the very function that is under test.
  bool is_its_own_reference(const Operator& op, const Case& test, Device device) const {
    const auto has_data = [](const CaseOutput& output) { return static_cast<bool>(output.data); };
    const bool has_foreign_plugin = generated_.size() < libraries_.size();
    return op.implementation().reference_is_cpu_kernel && !device.is_cuda() &&
           !has_foreign_plugin && !test.oracle && !test.error && test.obstacle.empty() &&
           std::ranges::none_of(test.outputs, has_data);
  }

  void announce(const Suite& suite, Device device) const {
    say("{}: {} of {} on {}\n", suite.file.string(), counted(suite.cases.size(), "case"),
        suite.op.name(), to_string(device));
    print_notes(suite.notes);
    const auto is_circular = [&](const Case& test) {
      return is_its_own_reference(suite.op, test, device);
    };
    if (std::ranges::any_of(suite.cases, is_circular)) {
      print_notes(
          {"the CPU function is its own reference, so this checks that it writes every "
           "output and nothing else, but not its values"});
    }
  }

  Outcome attempt(const Operator& op, const Case& test, Device device,
                  const CaseRunner& host) const {
    const Implementation& code = op.implementation();
    const bool is_gpu_only = !code.cpu && (code.cuda || op.spec().triton);
    if (is_gpu_only && !device.is_cuda())
      return {.name = test.name, .skipped = fmt::format("{} runs only on a GPU", op.name())};
    print_notes(test.notes);
    return host(for_case(op, test), with_made_inputs(op, test), device);
  }

  SuiteOutcome run_suite(const Suite& suite, Device device, const CaseRunner& host) {
    if (!journal_.is_replaying()) announce(suite, device);
    SuiteOutcome outcomes{suite.file.string()};
    for (const Case& test : suite.cases) {
      const bool runs_now = !journal_.is_replaying();
      auto [result, is_news] =
          journal_.outcome_of(test.name, [&] { return attempt(suite.op, test, device, host); });
      Outcome& outcome = outcomes.cases.emplace_back(std::move(result));
      if (outcome.failure.empty()) {
        ++(outcome.passed() ? passed_ : skipped_[outcome.skipped]);
        if (outcome.passed() && !is_its_own_reference(suite.op, test, device)) ++compared_;
        continue;
      }
      ++failed_;
      if (!outcome.policy.empty()) outcome.failure += fmt::format("\npolicy: {}", outcome.policy);
      outcome.failure += fmt::format("\nrepeat: {}", repeat_command(suite, test, device));
      if (is_news)
        say("FAILED {}\n  {}\n", test.name, fmt::join(split(outcome.failure, '\n'), "\n  "));
      if (runs_now && is_lost(device)) journal_.start_afresh();
    }
    return outcomes;
  }

  std::string repeat_command(const Suite& suite, const Case& test, Device device) const {
    std::string command = fmt::format("{} test {}", shell_quoted(program_invocation_name),
                                      shell_quoted(suite.file.string()));
    if (!op_.empty()) command += fmt::format(" --op {}", shell_quoted(op_));
    if (has_no_guards_) command += " --no-guards";
    if (host_ != "native") command += fmt::format(" --host {}", host_);
    for (const std::string& path : libraries_)
      command += fmt::format(" --library {}", shell_quoted(path));
    return fmt::format("{} --device {} --case {}", command, device.is_cuda() ? "cuda" : "cpu",
                       shell_quoted(test.name));
  }

  std::vector<std::string> files_;
  std::string op_;
  std::vector<std::string> only_;
  DeviceOption device_;
  std::string host_ = "native";
  std::vector<std::string> libraries_;
  std::vector<Library> generated_;
  std::string junit_;
  bool is_in_process_ = false;
  bool has_no_guards_ = false;
  Journal journal_;
  int passed_ = 0;
  /// Those of the passed cases that were held to something other than themselves.
  int compared_ = 0;
  int failed_ = 0;
  std::map<std::string, int> skipped_;
};

const Registration<Test> kTest("test", "Run conformance cases");

}  // namespace
}  // namespace opwright::cli
