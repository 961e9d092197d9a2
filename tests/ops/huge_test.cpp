// Tensors of more than 2^31 elements. Each repeats a small problem's, so its output repeats that
// problem's too. No tile is a power of two long, so an offset that wraps lands out of step.

#include <algorithm>
#include <cstdlib>

#include "ops/checks.hpp"
#include "spec/spec.hpp"
#include "testing/poison.hpp"

namespace opwright {
namespace {

constexpr std::int64_t kLimit = std::int64_t{1} << 31;

class PastTwoToThe31 : public DeviceTest {
 protected:
  void SetUp() override {
    if (!device().is_cuda() && std::getenv("OPWRIGHT_TEST_HUGE") == nullptr) {
      GTEST_SKIP() << "this takes about 13 GB of memory; set OPWRIGHT_TEST_HUGE=1 to run it";
    }
    DeviceTest::SetUp();
  }

  /// Repeats the named inputs along `axis`, their outermost, until the first is past the limit.
  static void expect_tiles_right(const Workload& workload, std::size_t axis,
                                 const std::vector<std::string>& tiled,
                                 const Tunables& tunables = {}) {
    Trial trial(workload.op, workload.test);
    const OpSpec& spec = workload.op.spec();
    const std::int64_t tiles =
        kLimit / trial.inputs()[input_position(spec, tiled[0])].element_count() + 3;
    auto descs = trial.call().inputs;
    for (const std::string& name : tiled) descs[input_position(spec, name)]->shape[axis] *= tiles;
    const Plan plan =
        workload.op.plan(workload.op.bind(descs, workload.test.attributes), {device(), tunables});
    try {
      expect_sampled_tiles(trial, run(trial, plan), plan);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unavailable) throw;
      GTEST_SKIP() << error.what();
    }
  }

 private:
  static Tensor run(const Trial& trial, const Plan& plan) {
    std::vector<Tensor> inputs;
    for (const auto& desc : plan.call().inputs) {
      const TensorView& tile = trial.inputs()[inputs.size()];
      inputs.push_back(desc ? Tensor(*desc, device()) : Tensor());
      if (desc) fill_with(storage_of(inputs.back()), device(), storage_of(tile));
    }
    Tensor output(plan.call().outputs[0].value(), device());
    const Buffer workspace(device(), plan.workspace_size());
    const Context context{.workspace = {workspace.data(), workspace.size()}};
    poison(storage_of(output), device());
    poison(context.workspace, device());
    plan.run(views_of(inputs), std::array<TensorView, 2>{output}, context);
    check_errors(device());
    return output;
  }

  static void expect_sampled_tiles(Trial& trial, const Tensor& output, const Plan& plan) {
    const TensorDesc tile = trial.call().outputs[0].value();
    const std::int64_t last = output.element_count() / tile.element_count() - 1;
    const std::int64_t at_limit = kLimit / tile.element_count();
    for (const std::int64_t wanted : Dims{0, at_limit / 2, at_limit, at_limit + 1, last}) {
      const std::int64_t index = std::min(wanted, last);
      const TensorView view(output.as<std::byte>() + index * tile.storage_bytes(), tile, device());
      const Tensor copy = copy_to(Device::cpu(), view);
      EXPECT_EQ(trial.judge(std::array<TensorView, 2>{copy}), "")
          << "in tile " << index << describe(trial, plan);
    }
  }
};

TEST_P(PastTwoToThe31, GroupNormOfManySamples) {
  expect_tiles_right(
      workload_of("group_norm", R"("nchw": [3, 24, 60, 68], "groups": 4, "dtype": "float16")"), 0,
      {"X"});
}

TEST_P(PastTwoToThe31, GroupNormOfOneGroup) {
  expect_tiles_right(workload_of("group_norm", R"("nchw": [1, 96, 1001], "groups": 1, "mean": 3, )"
                                               R"("dtype": "float16", "channels_last": true)"),
                     1, {"X"});
}

TEST_P(PastTwoToThe31, CropAndResize) {
  for (const char* channels_last : {"false", "true"}) {
    expect_tiles_right(
        workload_of("crop_and_resize",
                    fmt::format(R"("nchw": [3, 24, 38, 50], "dtype": "float16", "crop": [14, 14], )"
                                R"("boxes_per_image": 10, "box_side": [0.1, 0.9], )"
                                R"("channels_last": {})",
                                channels_last)),
        0, {"feature_maps", "rois"});
  }
}

TEST_P(PastTwoToThe31, ScatterElementsIntoHugeData) {
  const Workload workload =
      workload_of("scatter_elements", R"("data": [3, 700, 40], "updates": [3, 50, 40], "axis": 1, )"
                                      R"("dtype": "float16", "reduction": "add")");
  const std::vector<std::string> tiled = {"data", "indices", "updates"};
  expect_tiles_right(workload, 0, tiled);
  if (device().is_cuda()) expect_tiles_right(workload, 0, tiled, {{"STRATEGY", "spread"}});
}

TEST_P(PastTwoToThe31, ScatterElementsOfHugeUpdates) {
  expect_tiles_right(
      workload_of("scatter_elements", R"("data": [30, 100], "updates": [30, 3000], "axis": 1, )"
                                      R"("dtype": "float16", "reduction": "add", )"
                                      R"("index_dtype": "int32")"),
      0, {"updates", "indices", "data"});
}

OPWRIGHT_ON_EVERY_DEVICE(PastTwoToThe31);

}  // namespace
}  // namespace opwright
