#include "testing/tune.hpp"

#include <fmt/ranges.h>

#include <set>

#include "cli/output_files.hpp"
#include "cli/progress.hpp"
#include "cli/say.hpp"
#include "cli/workload_options.hpp"
#include "core/text.hpp"
#include "formats/call_printer.hpp"
#include "runtime/tuning.hpp"

namespace opwright::cli {
namespace {

std::string on_one_line(std::string_view text) {
  return fmt::format("{}", fmt::join(split(text, '\n'), "; "));
}

class Tune final : public Command {
 public:
  std::vector<Option> options() override {
    return workloads_.options({{.name = "-o,--output",
                                .value = &output_,
                                .help = "The tuning file to write",
                                .placeholder = "FILE",
                                .required = true},
                               force_.option()});
  }

  ExitStatus run() override {
    force_.require_room(output_);
    const std::vector<WorkloadOptions::Entry> entries = workloads_.read();
    const Device device = workloads_.device();
    name_width_ = name_width(entries);
    keep_freed_memory();
    ignore_tuning();

    file_.device = device_name(device, default_thread_pool().size());
    say("{}\n{:{}} {:>10} {:>10}  policy\n", file_.device, "workload", name_width_, "default us",
        "tuned us");
    std::size_t failed = 0;
    Progress progress(entries.size());
    for (const auto& [line, workload] : entries) {
      progress.begin(line.name);
      std::string outcome;
      try {
        outcome = tune(workload, device);
      } catch (const Error& error) {
        outcome = "FAILED: " + on_one_line(error.what());
        ++failed;
      }
      progress.erase();
      say("{:{}} {}\n", line.name, name_width_, outcome);
      std::fflush(stdout);
    }
    if (calls_.empty()) refuse("no workload could be tuned, so {} is not written", output_);
    write_file(output_, print_tuning_file(file_), force_.if_exists());
    say("Wrote {}, which changes {} of {}. To use it, set {} to its path.\n", output_,
        file_.choices.size(), counted(calls_.size(), "call"), kTuningVariable);
    if (failed > 0) say("{} of {} failed\n", failed, entries.size());
    return failed == 0 ? kSuccess : kFindings;
  }

 private:
  std::string tune(const Workload& workload, Device device) {
    const std::string call = call_key(workload.op.spec(), bind_case(workload.op, workload.test));
    if (calls_.contains(call)) return "is the same call as an earlier workload";
    Bench bench(workload, device);
    const Field field = screen_candidates(bench);
    TunedChoice choice =
        fastest_of(field.contenders, [&](const Plan& plan) { return bench.time(plan); });
    choice.call = call;
    calls_.insert(call);
    if (!choice.tunables.empty()) file_.choices.push_back(choice);

    std::string outcome = fmt::format(
        "{:10.2f} {:10.2f}  {}", choice.default_us, choice.us,
        choice.tunables.empty()
            ? "the default"
            : (choice.policy.empty() ? print_attributes(choice.tunables) : choice.policy));
    for (const std::string& exclusion : field.exclusions)
      outcome += "\n  left out " + on_one_line(exclusion);
    return outcome;
  }

  WorkloadOptions workloads_;
  std::string output_;
  ForceOption force_;
  std::size_t name_width_ = 0;
  std::set<std::string> calls_;
  TuningFile file_;
};

const Registration<Tune> kTune("tune", "Find the fastest candidates for some workloads");

}  // namespace
}  // namespace opwright::cli
