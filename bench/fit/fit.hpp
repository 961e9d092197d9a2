// Fits a model's constants to what `bench` has measured.
#pragma once

#include "fit/model.hpp"
#include "formats/workload_file.hpp"
#include "testing/report.hpp"

namespace opwright::fit {

struct Sample {
  Estimate estimate;
  double us;
};

/// The policies that were timed on one workload.
using Samples = std::vector<Sample>;

gpu::Card card_of(const MeasuredGpu& gpu);

/// Nothing for a line of another operator, and for a misaligned one, whose policy is not reported.
std::optional<Call> call_of(const Model& model, const WorkloadLine& line);

/// Those of each of the model's lines that has any. Throws `unreadable` unless the report is of a
/// whole GPU, and has only these lines, each with a name of its own.
std::vector<Samples> samples_of(const Model& model, const std::vector<WorkloadLine>& lines,
                                const Report& report);

struct Fit {
  Constants constants;
  /// Whether the measurements fix each. One that they do not stays near its start.
  std::vector<bool> is_determined;
};

Fit fit_constants(const std::vector<Samples>& problems, const Constants& start);

/// Of the sample with the least estimate, in each problem that has several.
Regret regret_of(const std::vector<Samples>& problems, const Constants& constants);

/// C++ for the family's costs.cpp.
std::string print_table(const Model& model, const gpu::Card& card, const Fit& fit);

}  // namespace opwright::fit
