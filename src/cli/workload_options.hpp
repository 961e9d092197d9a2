#pragma once

#include <string>
#include <vector>

#include "cli/device_option.hpp"
#include "cli/library_option.hpp"
#include "testing/workload.hpp"

namespace opwright::cli {

/// What the commands that time a file of workloads have in common.
class WorkloadOptions {
 public:
  struct Entry {
    WorkloadLine line;
    Workload workload;
  };

  /// These, and then the command's own.
  std::vector<Option> options(const std::vector<Option>& others);

  Device device() const { return device_.device(); }
  /// Those that the filters leave, which are at least one.
  std::vector<Entry> read() const;

 private:
  std::string file_;
  DeviceOption device_;
  LibraryOption library_;
  std::vector<std::string> filters_;
};

/// Of a column that has their names.
std::size_t name_width(const std::vector<WorkloadOptions::Entry>& entries);

/// Mapping fresh pages for every workload would take longer than measuring it.
void keep_freed_memory();

/// Has a plan with no tunables be the operator's own default, whatever the environment says.
void ignore_tuning();

}  // namespace opwright::cli
