// Times a workload by the method in bench/README.md.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "testing/workload.hpp"

namespace opwright {

struct Measurement {
  double gigabytes_per_second() const { return static_cast<double>(bytes) / us / 1e3; }

  std::string name;
  std::string family;
  std::string policy;
  /// If there is one, nothing was timed.
  std::string failure;
  double us = 0;
  double floor_us = 0;
  std::size_t bytes = 0;
};

/// Checks, then times, each distinct policy that `tunables` lead to, and reports it at once. An
/// empty list stands for the operator's candidates.
void measure(const Workload& workload, std::vector<Tunables> tunables, Device device,
             const std::function<void(const Measurement&)>& report);

double median(std::vector<double> values);

}  // namespace opwright
