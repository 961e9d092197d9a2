#include "testing/bench.hpp"

#include <fmt/ranges.h>
#include <malloc.h>

#include <algorithm>

#include "cli/command.hpp"
#include "cli/device_option.hpp"
#include "cli/library_option.hpp"
#include "cli/output_files.hpp"
#include "cli/progress.hpp"
#include "cli/say.hpp"
#include "core/text.hpp"
#include "formats/limits.hpp"
#include "testing/peers.hpp"

namespace opwright::cli {
namespace {

constexpr std::string_view kJsonStart = "[\n  {\"name\": ";

// Mapping fresh pages for every workload would take longer than measuring it.
void keep_freed_memory() {
#ifdef __GLIBC__
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
#endif
}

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

std::string describe(Device device) {
  if (device.is_cuda()) return gpu::properties(device.index).name;
  return fmt::format("CPU, {} threads", default_thread_pool().size());
}

std::string format_json(const std::vector<Measurement>& rows) {
  std::vector<std::string> objects;
  for (const Measurement& row : rows) {
    const std::string result =
        row.failure.empty()
            ? fmt::format(R"("us": {:.6g}, "floor_us": {:.6g})", row.us, row.floor_us)
            : fmt::format(R"("us": null, "floor_us": null, "error": {})", json_string(row.failure));
    objects.push_back(fmt::format(R"({{"name": {}, {}, "bytes": {}, "policy": {}}})",
                                  json_string(row.name), result, row.bytes,
                                  json_string(row.policy)));
  }
  return fmt::format("[\n  {}\n]\n", fmt::join(objects, ",\n  "));
}

class Bench final : public Command {
 public:
  std::vector<Option> options() override {
    return {
        {.name = "FILE", .value = &file_, .help = "Workloads, as JSON lines", .required = true},
        device_.option(),
        library_.option(),
        {"--filter", &filters_, "Run only workloads whose name or op contains this", "TEXT"},
        {"--candidates", &times_candidates_,
         "Time each of the operator's candidates, not only its default"},
        {"--peers", &peers_file_, "Compare with the best_peer_us column of a table", "FILE.csv"},
        {"--json", &json_, "Write the results as JSON", "FILE"},
    };
  }

  ExitStatus run() override {
    if (!json_.empty()) require_room_for_report(json_, kJsonStart);
    if (!peers_file_.empty())
      peers_ = parse_peers(read_file(peers_file_, kLargestDataFile), peers_file_);
    const std::vector<WorkloadLine> lines = chosen_lines();
    const std::vector<Operator> known = library_.operators();
    std::vector<Workload> workloads;
    for (const WorkloadLine& line : lines) {
      workloads.push_back(make_workload(line, known));
      check_tunables(line, workloads.back().op);
      name_width_ = std::max(name_width_, line.name.size());
    }
    const Device device = device_.device();
    keep_freed_memory();

    say("{}\n{:{}} {:>10} {:>8} {:>10} {:>8}{}  policy\n", describe(device), "workload",
        name_width_, "us", "GB/s", "floor us", "/ floor", peers_.empty() ? "" : "  peer/ours");
    std::vector<Measurement> rows;
    Progress progress(lines.size());
    for (std::size_t i = 0; i < lines.size(); ++i) {
      progress.begin(lines[i].name);
      const bool asks_operator = times_candidates_ && !lines[i].fields.line().find("tunables");
      measure(workloads[i], asks_operator ? std::vector<Tunables>() : lines[i].tunables, device,
              [&](const Measurement& row) {
                progress.erase();
                print(rows.emplace_back(row));
              });
    }
    if (!json_.empty()) write_file(json_, format_json(rows), IfExists::replace);
    return print_summary(rows);
  }

 private:
  std::vector<WorkloadLine> chosen_lines() const {
    std::vector<WorkloadLine> lines =
        parse_workload_file(read_file(file_, kLargestDataFile), file_);
    std::erase_if(lines, [&](const WorkloadLine& line) {
      return !filters_.empty() && std::ranges::none_of(filters_, [&](const std::string& text) {
        return line.name.find(text) != std::string::npos || line.op.find(text) != std::string::npos;
      });
    });
    if (lines.empty()) {
      fail(ErrorKind::unreadable, "{} has no workload{}", file_,
           filters_.empty() ? "" : " that matches --filter");
    }
    return lines;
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
    const auto failed =
        std::ranges::count_if(rows, [](const Measurement& row) { return !row.failure.empty(); });
    if (failed > 0) say("{} of {} failed\n", failed, rows.size());
    return failed == 0 ? kSuccess : kFindings;
  }

  std::string file_;
  DeviceOption device_;
  LibraryOption library_;
  std::vector<std::string> filters_;
  bool times_candidates_ = false;
  std::string peers_file_;
  std::string json_;
  Peers peers_;
  std::size_t name_width_ = 8;
};

const Registration<Bench> kBench("bench", "Time workloads against the memory floor");

}  // namespace
}  // namespace opwright::cli
