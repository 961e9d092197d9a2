// What `bench` says of all its measurements together.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "opwright/sdk/gpu.hpp"
#include "testing/bench.hpp"

namespace opwright {

/// The GPU that was measured, with all that a launch policy may ask of it.
struct MeasuredGpu {
  gpu::Properties properties;
  double bytes_per_second = 0;
  /// Fewer than it has, in a green context.
  int usable_multiprocessors = 0;
};

struct Report {
  std::vector<Measurement> rows;
  /// Nothing for the CPU.
  std::optional<MeasuredGpu> gpu;
};

inline constexpr std::string_view kReportStart = "[\n  {\"name\": ";

/// A JSON list, as bench/README.md describes it.
std::string print_report(const Report& report);
/// An `unreadable` error starts with `origin`. Rows come back with no family and no `is_default`.
Report parse_report(std::string_view text, const std::string& origin);

/// How a first choice compares with the fastest policy, over several workloads.
class Regret {
 public:
  void add(double chosen_us, double best_us);
  bool empty() const { return count_ == 0; }
  /// As "within 10% of the best candidate on 9 of 10 problems, and 2.1% behind on average".
  std::string summary() const;

 private:
  int count_ = 0;
  int near_ = 0;
  double logarithms_ = 0;
};

/// Of each workload's default, where it was timed beside another policy.
Regret regret_of_defaults(const std::vector<Measurement>& rows);

}  // namespace opwright
