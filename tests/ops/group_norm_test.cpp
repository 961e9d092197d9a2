#include <algorithm>
#include <cmath>

#include "ops/checks.hpp"

namespace opwright {
namespace {

using GroupNorm = DeviceTest;

// Each shape in each layout: one block's worth, many small groups, and one large group.
std::vector<std::string> layouts() {
  std::vector<std::string> fields;
  for (const char* shape :
       {R"("nchw": [2, 6, 5, 7], "groups": 2)", R"("nchw": [2, 80, 16, 24], "groups": 8)",
        R"("nchw": [1, 16, 128, 136], "groups": 1)"}) {
    for (const bool channels_last : {false, true}) {
      fields.push_back(fmt::format(R"({}, "channels_last": {})", shape, channels_last));
    }
  }
  return fields;
}

TEST_P(GroupNorm, RandomProblemsAreRightAndGiveTheSameBitsTwice) {
  for_each_problem(group_norm_problem, [](const std::string& line, std::uint64_t) {
    expect_right(workload_of(line), device(), Bits::repeat);
  });
}

TEST_P(GroupNorm, ALargeMeanDoesNotCancel) {
  for (const std::string& layout : layouts()) {
    for (const char* dtype : {"float32", "float16", "bfloat16"}) {
      const std::string fields = fmt::format(R"({}, "dtype": "{}", "mean": 10000)", layout, dtype);
      expect_right(workload_of("group_norm", fields), device(), Bits::may_vary);
    }
  }
}

TEST_P(GroupNorm, AnOutlierDoesNotSpoilALargeMeanWhereverItSits) {
  struct Outlier {
    double place;  ///< 0 is the first element, and 1 the last.
    double value;
  };
  for (const std::string& layout : layouts()) {
    for (const Outlier outlier : {Outlier{0, 0}, {0, 10100}, {1, 0}, {0.37, 30000}, {0.5, 9000}}) {
      SCOPED_TRACE(fmt::format("{} at {} of the way through X", outlier.value, outlier.place));
      Workload workload = workload_of("group_norm", layout + R"(, "mean": 10000)");
      edit_input(workload.test, "X", [=](const Tensor& x) {
        set_element(x, std::llround(outlier.place * (x.element_count() - 1)), outlier.value);
      });
      expect_right(workload, device(), Bits::may_vary);
    }
  }
}

TEST_P(GroupNorm, StatisticsThatOverflowGiveNanInThatGroupOnly) {
  const std::pair<const char*, double> overflows[] = {
      {"float32", 1e30}, {"float32", NAN}, {"bfloat16", -3e38}, {"float16", HUGE_VAL}};
  for (const std::string& layout : layouts()) {
    for (const auto& overflow : overflows) {
      SCOPED_TRACE(fmt::format("X holds {}", overflow.second));
      Workload workload = workload_of(
          "group_norm", fmt::format(R"({}, "dtype": "{}", "silu": true)", layout, overflow.first));
      edit_input(workload.test, "X",
                 [=](const Tensor& x) { set_element(x, x.element_count() / 3, overflow.second); });
      const std::vector<Tensor> outputs = expect_right(workload, device(), Bits::may_vary);
      const Tensor& y = outputs.at(0);
      std::vector<double> values(y.element_count());
      read_elements(y, 0, values);
      EXPECT_EQ(std::ranges::count_if(values, [](double value) { return std::isnan(value); }),
                y.element_count() / y.shape[0] / workload.test.attributes["groups"].as_int());
    }
  }
}

TEST_P(GroupNorm, YIsTheSameWhetherOrNotSIsRequested) {
  for (const std::string& layout : layouts()) {
    for (const char* dtype : {"float32", "float16", "bfloat16"}) {
      const auto trial_of = [&](bool sum_output) {
        const Workload workload = workload_of(
            "skip_group_norm", fmt::format(R"({}, "dtype": "{}", "bias": true, "sum_output": {})",
                                           layout, dtype, sum_output));
        return Trial(workload.op, workload.test);
      };
      Trial with = trial_of(true);
      Trial without = trial_of(false);
      const std::vector<Plan> with_plans = every_plan(with, device());
      const std::vector<Plan> without_plans = every_plan(without, device());
      Rig with_rig(with, with_plans[0]);
      Rig without_rig(without, without_plans[0]);
      for (std::size_t i = 0; i < with_plans.size(); ++i) {
        with_rig.run(with_plans[i]);
        without_rig.run(without_plans[i]);
        EXPECT_TRUE(have_same_bits(with_rig.outputs()[0], without_rig.outputs()[0]))
            << describe(with, with_plans[i]) << describe(without, without_plans[i]);
      }
    }
  }
}

OPWRIGHT_ON_EVERY_DEVICE(GroupNorm);

}  // namespace
}  // namespace opwright
