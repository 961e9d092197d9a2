// Prints each family's table of costs for the GPU on which `bench` timed some workloads.

#include "core/fail.hpp"
#include "core/files.hpp"
#include "fit/fit.hpp"
#include "formats/limits.hpp"

namespace opwright::fit {
namespace {

// Every fifth problem is first kept out of a fit, to show how that fit does on others.
constexpr std::size_t kHeldOutEvery = 5;

void print_check(const std::vector<Samples>& problems, const Constants& start) {
  std::vector<Samples> fitted;
  std::vector<Samples> held_out;
  for (std::size_t i = 0; i < problems.size(); ++i)
    ((i + 1) % kHeldOutEvery == 0 ? held_out : fitted).push_back(problems[i]);
  const Regret today = regret_of(held_out, start);
  if (today.empty()) return;
  fmt::print("// On problems that a trial fit did not see, the least estimate is\n");
  fmt::print("//   today, {};\n//   refitted, {}.\n", today.summary(),
             regret_of(held_out, fit_constants(fitted, start).constants).summary());
}

void print_tables(const char* workloads, const char* measurements) {
  const auto lines = parse_workload_file(read_file(workloads, kLargestDataFile), workloads);
  const Report report = parse_report(read_file(measurements, kLargestDataFile), measurements);
  bool has_any = false;
  for (const Model& model :
       {group_norm_model(), scatter_elements_model(), deformable_convolution_model()}) {
    const std::vector<Samples> problems = samples_of(model, lines, report);
    if (problems.empty()) continue;
    has_any = true;
    const gpu::Card card = card_of(report.gpu.value());
    const Constants start = model.constants_for(card);
    fmt::print("// For operators/{}/src/cuda/costs.cpp, from {} problems.\n", model.family,
               problems.size());
    print_check(problems, start);
    fmt::print("{}\n", print_table(model, card, fit_constants(problems, start)));
  }
  if (!has_any) fail(ErrorKind::unreadable, "{} has no time that a model estimates", measurements);
}

}  // namespace
}  // namespace opwright::fit

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: fit_costs WORKLOADS.jsonl MEASUREMENTS.json");
  opwright::fit::print_tables(argv[1], argv[2]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "fit_costs: %s\n", error.what());
  return 2;
}
