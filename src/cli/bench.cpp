#include "testing/bench.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "cli/output_files.hpp"
#include "cli/progress.hpp"
#include "cli/say.hpp"
#include "cli/workload_options.hpp"
#include "core/text.hpp"
#include "formats/limits.hpp"
#include "opwright/sdk/costs.hpp"
#include "runtime/tuning.hpp"
#include "testing/green_context.hpp"
#include "testing/peers.hpp"
#include "testing/report.hpp"

namespace opwright::cli {
namespace {

// A planner ignores a name that it lacks, so a misspelling would time the default.
void check_tunables(const WorkloadLine& line, const Operator& op) {
  const std::vector<std::string>& known = op.implementation().tunable_names;
  for (const Tunables& tunables : line.tunables) {
    for (const auto& [name, value] : tunables) {
      if (std::ranges::count(known, name) > 0) continue;
      line.fields.line().reject(
          fmt::format("{} has no tunable '{}'{}", op.name(), name, suggestion(name, known)));
    }
  }
}

class BenchCommand final : public Command {
 public:
  std::vector<Option> options() override {
    return workloads_.options({
        {"--candidates", &times_candidates_,
         "Time each of the operator's candidates, not only its default"},
        {"--multiprocessors", &multiprocessors_,
         "Run in a green context that has this many of the GPU's", "N"},
        {"--peers", &peers_file_, "Compare with the best_peer_us column of a table", "FILE.csv"},
        {"--json", &json_, "Write the results as JSON", "FILE"},
    });
  }

  ExitStatus run() override {
    if (!json_.empty()) require_room_for_report(json_, kReportStart);
    if (!peers_file_.empty())
      peers_ = parse_peers(read_file(peers_file_, kLargestDataFile), peers_file_);
    const std::vector<WorkloadOptions::Entry> entries = workloads_.read();
    for (const auto& [line, workload] : entries) check_tunables(line, workload.op);
    name_width_ = name_width(entries);
    const Device device = workloads_.device();
    const gpu::GreenContext part = part_of(device);
    keep_freed_memory();
    if (times_candidates_) ignore_tuning();

    Report report;
    say("{}\n", device_name(device, default_thread_pool().size()));
    if (device.is_cuda()) {
      const gpu::Properties& gpu = gpu::properties(device.index);
      report.gpu = {gpu, gpu::card_of(device.index).bytes_per_second, gpu.multiprocessors};
      if (part.stream) {
        report.gpu->usable_multiprocessors =
            gpu::usable_multiprocessors(device.index, part.stream.get());
        say("In a green context of {}\n", report.gpu->usable_multiprocessors);
      }
    }
    say("{:{}} {:>10} {:>8} {:>10} {:>8}{}  policy\n", "workload", name_width_, "us", "GB/s",
        "floor us", "/ floor", peers_.empty() ? "" : "  peer/ours");
    Progress progress(entries.size());
    const auto add = [&](const Measurement& row) {
      progress.erase();
      print(report.rows.emplace_back(row));
    };
    for (const auto& [line, workload] : entries) {
      progress.begin(line.name);
      const bool asks_operator = times_candidates_ && !line.fields.line().find("tunables");
      measure(workload, asks_operator ? std::vector<Tunables>() : line.tunables, device, add,
              part.stream.get());
    }
    if (!json_.empty()) write_file(json_, print_report(report), IfExists::replace);
    return print_summary(report.rows);
  }

 private:
  // It has no stream if all of the device is to be used.
  gpu::GreenContext part_of(Device device) const {
    if (multiprocessors_ == 0) return {};
    if (!device.is_cuda()) fail(ErrorKind::unreadable, "--multiprocessors needs a GPU");
    const int most = gpu::properties(device.index).multiprocessors;
    if (multiprocessors_ < 0 || multiprocessors_ > most)
      fail(ErrorKind::unreadable, "--multiprocessors must be from 1 to {} on this GPU", most);
    return gpu::make_green_context(device.index, static_cast<int>(multiprocessors_));
  }

  void print(const Measurement& row) const {
    say("{:{}} ", row.name, name_width_);
    if (row.failure.empty()) {
      say("{:10.2f} {:8.1f} {:10.2f} {:8.2f}", row.us, row.gigabytes_per_second(), row.floor_us,
          row.us / row.floor_us);
      if (peers_.contains(row.name)) {
        say(" {:10.2f}", peers_.at(row.name) / row.us);
      } else if (!peers_.empty()) {
        say(" {:>10}", "-");
      }
    } else {
      say("FAILED: {}", fmt::join(split(row.failure, '\n'), "; "));
    }
    say("  {}\n", row.policy);
    std::fflush(stdout);
  }

  ExitStatus print_summary(const std::vector<Measurement>& rows) const {
    for (const Speedup& speedup : summarise(rows, peers_)) {
      say("best peer / opwright, {} ({}): geometric mean {:.2f}, median {:.2f}\n", speedup.family,
          speedup.workloads, speedup.geometric_mean, speedup.median);
    }
    if (const Regret regret = regret_of_defaults(rows); !regret.empty())
      say("The default is {}\n", regret.summary());
    const auto failed =
        std::ranges::count_if(rows, [](const Measurement& row) { return !row.failure.empty(); });
    if (failed > 0) say("{} of {} failed\n", failed, rows.size());
    return failed == 0 ? kSuccess : kFindings;
  }

  WorkloadOptions workloads_;
  bool times_candidates_ = false;
  std::int64_t multiprocessors_ = 0;
  std::string peers_file_;
  std::string json_;
  Peers peers_;
  std::size_t name_width_ = 0;
};

const Registration<BenchCommand> kBench("bench", "Time workloads against the memory floor");

}  // namespace
}  // namespace opwright::cli
