// The tables of costs and their fitter, on GPUs and times that are made up.

#include "fit/fit.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <set>

#include "core/files.hpp"

namespace opwright::fit {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

MeasuredGpu made_up_gpu() {
  return {{"Made-up GPU", 89, 64, 1536, 99 << 10, 100 << 10, 32 << 20}, 1e12, 64};
}

std::vector<WorkloadLine> sweep() {
  return parse_workload_file(read_file(OPWRIGHT_SWEEP, 1 << 20), "sweep");
}

// What `bench` would write if the estimate were right with these constants, but for some noise.
Report timed_by(const Model& model, const std::vector<WorkloadLine>& lines, const Constants& truth,
                double noise) {
  const MeasuredGpu gpu = made_up_gpu();
  const Constants planned_with = model.constants_for(card_of(gpu));
  const Random random(1);
  Report report{.gpu = gpu};
  for (const WorkloadLine& line : lines) {
    const std::optional<Call> call = call_of(model, line);
    if (!call) continue;
    std::set<std::string> seen;
    for (const Tunables& tunables : line.tunables) {
      const auto estimate = model.estimate(*call, gpu.properties, planned_with, tunables);
      if (!estimate || !seen.insert(estimate->policy).second) continue;
      const double us = estimate->us(truth) * std::exp(noise * random.normal(report.rows.size()));
      report.rows.push_back({.name = line.name, .policy = estimate->policy, .us = us});
    }
  }
  return parse_report(print_report(report), "report");
}

class Costs : public testing::TestWithParam<Model (*)()> {
 protected:
  Costs() {
    const Random random(0);
    for (std::size_t i = 0; i < truth_.size(); ++i) truth_[i] *= std::exp(random.uniform(i) - 0.5);
  }

  const Model model_ = GetParam()();
  const Constants start_ = model_.constants_for(card_of(made_up_gpu()));
  Constants truth_ = start_;
};

TEST_P(Costs, EveryH100HasTheTableAndAnotherGpuHasItsMemoryScaled) {
  const Constants table = model_.constants_for({"NVIDIA H100 80GB HBM3", 90, 132, 3.352e12});
  EXPECT_EQ(model_.constants_for({"NVIDIA H100 PCIe", 90, 114, 2e12}), table);
  EXPECT_EQ(model_.constants_for({"No bandwidth", 87, 16, 0}), table);

  // A quarter of the bandwidth, for half as many multiprocessors.
  const Constants scaled = model_.constants_for({"NVIDIA H1000", 120, 66, 3.35e12 / 4});
  for (std::size_t i = 0; i < table.size(); ++i) {
    const std::string& name = model_.names[i];
    const int slowdown = name.ends_with("byte") ? 2 : name == "partial_sum" ? 4 : 1;
    EXPECT_DOUBLE_EQ(scaled[i], slowdown * table[i]) << name;
  }
}

TEST_P(Costs, AFitRecoversTheConstantsThatMadeTheTimes) {
  const std::vector<WorkloadLine> lines = sweep();
  const Report report = timed_by(model_, lines, truth_, 0);
  const std::vector<Samples> problems = samples_of(model_, lines, report);
  std::size_t samples = 0;
  for (const Samples& problem : problems) samples += problem.size();
  EXPECT_EQ(samples, report.rows.size()) << "a policy's text does not lead back to it";

  const Fit fit = fit_constants(problems, start_);
  EXPECT_LE(std::ranges::count(fit.is_determined, false), 3);
  for (std::size_t i = 0; i < truth_.size(); ++i) {
    if (!fit.is_determined[i]) continue;
    EXPECT_NEAR(fit.constants[i] / truth_[i], 1, 0.02) << model_.names[i];
  }
  EXPECT_THAT(print_table(model_, card_of(made_up_gpu()), fit),
              HasSubstr("kSm89{\n    {\"Made-up GPU\", 89, 64, 1e+12},"));
}

TEST_P(Costs, NoiseAndOutliersLeaveTheEstimatesNearTheTruth) {
  const std::vector<WorkloadLine> lines = sweep();
  Report report = timed_by(model_, lines, truth_, 0.03);
  for (std::size_t i = 0; i < report.rows.size(); i += 40) report.rows[i].us *= 5;
  const std::vector<Samples> problems = samples_of(model_, lines, report);
  const auto mean_error = [&](const Constants& constants) {
    double sum = 0;
    for (const Samples& problem : problems) {
      const Estimate& estimate = problem.front().estimate;
      sum += std::abs(std::log(estimate.us(constants) / estimate.us(truth_)));
    }
    return sum / static_cast<double>(problems.size());
  };
  ASSERT_GT(mean_error(start_), 0.08);
  EXPECT_LT(mean_error(fit_constants(problems, start_).constants), 0.03);
}

TEST_P(Costs, OnlyAWholeGpusTimesOfTheSameWorkloadsAreFitted) {
  Report report{.rows = {{.name = "other", .us = 1}}};
  const auto fit = [&] { samples_of(model_, {}, report); };
  EXPECT_THAT(fit, ThrowsMessage<Error>(HasSubstr("not of a GPU")));
  report.gpu = made_up_gpu();
  EXPECT_THAT(fit, ThrowsMessage<Error>(HasSubstr("'other' was measured")));
  report.gpu->usable_multiprocessors = 16;
  EXPECT_THAT(fit, ThrowsMessage<Error>(HasSubstr("green context")));
}

INSTANTIATE_TEST_SUITE_P(, Costs,
                         testing::Values(group_norm_model, scatter_elements_model,
                                         deformable_convolution_model),
                         [](const auto& info) { return info.param().family; });

TEST(CostTables, TheSameModelComesFirstAndThenTheNearestArchitecture) {
  const std::array<gpu::CostTable<int>, 3> tables = {
      {{{"A100", 80}, 0}, {{"H100", 90}, 1}, {{"NVIDIA H200", 90}, 2}}};
  const auto table_for = [&](const gpu::Card& card) {
    return gpu::nearest_table<int>(tables, card).costs;
  };
  EXPECT_EQ(table_for({"NVIDIA H200 NVL", 90}), 2);
  EXPECT_EQ(table_for({"NVIDIA GH200", 90}), 1);
  EXPECT_EQ(table_for({"NVIDIA A100-SXM4-80GB", 80}), 0);
  EXPECT_EQ(table_for({"Tesla T4", 75}), 0);
  EXPECT_EQ(table_for({"NVIDIA B200", 100}), 1);
}

}  // namespace
}  // namespace opwright::fit
