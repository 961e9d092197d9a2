// What holds whatever the inputs are, and however often a call is made.

#include <gmock/gmock.h>

#include <random>

#include "ops/families.hpp"
#include "opwright/sdk/elements.hpp"
#include "testing/poison.hpp"

namespace opwright {
namespace {

class Robustness : public DeviceTest {};

// Random bytes. `kept` makes some of them 0, so that indices and boxes are not all far off.
void fill_with_junk(const Tensor& tensor, std::mt19937& random, double kept) {
  std::bernoulli_distribution keeps(kept);
  const Tensor junk(static_cast<const TensorDesc&>(tensor));
  std::vector<std::byte> pattern(4099);
  for (std::byte& byte : pattern) byte = static_cast<std::byte>(keeps(random) ? random() : 0);
  fill_with(storage_of(junk), Device::cpu(), pattern);
  copy_elements(tensor, junk);  // Any padding keeps its poison.
}

TEST_P(Robustness, JunkInputsWriteNothingOutOfBounds) {
  std::mt19937 random(0);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (const Family& family : kFamilies) {
    for (int seed = 0; seed < 12; ++seed) {
      Workload workload = workload_of(family.make(seed));
      for (const auto& input : workload.test.inputs) {
        edit_input(workload.test, input.name, [&](const Tensor& tensor) {
          fill_with_junk(tensor, random, seed % 2 == 0 ? 1 : 0.2);
        });
      }
      Trial trial(workload.op, workload.test);
      const std::vector<Plan> plans = every_plan(trial, device());
      Rig rig(trial, plans.front());
      for (const Plan& plan : plans) {
        try {
          rig.run(plan);
        } catch (const Error& error) {
          EXPECT_THAT(error.what(), testing::HasSubstr("indices"));
        }
        ASSERT_EQ(rig.damage(), "") << describe(trial, plan);
      }
    }
  }
}

TEST_P(Robustness, WhatIsDeterministicGivesTheSameBitsAHundredTimes) {
  const std::string scatter = R"("data": [300, 16], "updates": [4000, 16], "deterministic": true)";
  const std::vector<Workload> workloads = {
      workload_of("group_norm", R"("nchw": [2, 320, 24, 24], "groups": 32, "channels_last": true)"),
      workload_of("skip_group_norm", R"("nchw": [1, 16, 128, 96], "groups": 2, "mean": 10000)"),
      workload_of("crop_and_resize", R"("nchw": [1, 16, 20, 30], "crop": [7, 7], )"
                                     R"("boxes_per_image": 50, "box_side": [0.05, 0.6])"),
      workload_of("scatter_elements", scatter + R"(, "reduction": "add", "indices": "skewed")"),
      workload_of("scatter_elements", scatter + R"(, "reduction": "mul", "indices": "rows")"),
      workload_of("scatter_elements", scatter + R"(, "reduction": "mean", "indices": "rows", )"
                                                R"("index_layout": "expanded")"),
      workload_of("scatter_elements", scatter + R"(, "reduction": "none")"),
      workload_of("gather_scatter", R"("x": [300, 16], "edges": 9000, "targets": "skewed", )"
                                    R"("weight_axes": 1, "deterministic": true)"),
      workload_of("nms", R"("batch": 2, "boxes": 900, "classes": 9, "scores": "few_values")"),
      workload_of("deformable_attention", R"("batch": 1, "levels": [[9, 12], [5, 6]], "heads": 4, )"
                                          R"("head_size": 16, "points": 4)"),
      workload_of("deformable_convolution", R"("nchw": [1, 32, 9, 12], "out_channels": 24)"),
      workload_of("roi_align", R"("nchw": [1, 16, 20, 30], "rois": 50, "output": [7, 7], )"
                               R"("box_pixels": [4, 20])")};
  for (const Workload& workload : workloads) {
    Trial trial(workload.op, workload.test);
    const Plan plan = trial.op().plan(trial.call(), {device()});
    Rig rig(trial, plan);
    rig.run(plan);
    ASSERT_EQ(rig.verdict(), "") << describe(trial, plan);
    const std::vector<Tensor> first = rig.outputs();
    for (int run = 1; run < 100; ++run) {
      rig.run(plan);
      ASSERT_TRUE(std::ranges::equal(first, rig.outputs(), have_same_bits))
          << describe(trial, plan);
    }
  }
}

OPWRIGHT_ON_EVERY_DEVICE(Robustness);

}  // namespace
}  // namespace opwright
