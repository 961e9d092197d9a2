#include "cli/workload_options.hpp"

#include <malloc.h>

#include <algorithm>
#include <cstdlib>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "formats/limits.hpp"
#include "runtime/recording.hpp"
#include "runtime/tuning.hpp"

namespace opwright::cli {

std::vector<Option> WorkloadOptions::options(const std::vector<Option>& others) {
  std::vector<Option> all = {
      {.name = "FILE", .value = &file_, .help = "Workloads, as JSON lines", .required = true},
      device_.option(),
      library_.option(),
      {"--filter", &filters_, "Run only workloads whose name or op contains this", "TEXT"},
  };
  all.insert(all.end(), others.begin(), others.end());
  return all;
}

std::vector<WorkloadOptions::Entry> WorkloadOptions::read() const {
  std::vector<WorkloadLine> lines = parse_workload_file(read_file(file_, kLargestDataFile), file_);
  std::erase_if(lines, [&](const WorkloadLine& line) {
    return !filters_.empty() && std::ranges::none_of(filters_, [&](const std::string& text) {
      return line.name.find(text) != std::string::npos || line.op.find(text) != std::string::npos;
    });
  });
  if (lines.empty()) {
    fail(ErrorKind::unreadable, "{} has no workload{}", file_,
         filters_.empty() ? "" : " that matches --filter");
  }
  const std::vector<Operator> known = library_.operators();
  std::vector<Entry> entries;
  entries.reserve(lines.size());
  for (const WorkloadLine& line : lines) entries.push_back({line, make_workload(line, known)});
  return entries;
}

std::size_t name_width(const std::vector<WorkloadOptions::Entry>& entries) {
  std::size_t width = std::string_view("workload").size();
  for (const auto& entry : entries) width = std::max(width, entry.line.name.size());
  return width;
}

void keep_freed_memory() {
#ifdef __GLIBC__
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
#endif
}

void ignore_tuning() {
  unsetenv(kTuningVariable);
  unsetenv(kRecordingVariable);
}

}  // namespace opwright::cli
