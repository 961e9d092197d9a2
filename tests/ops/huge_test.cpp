// Tensors of more than 2^31 elements. Each repeats a small problem's, so its output repeats that
// problem's too. No tile is a power of two long, so an offset that wraps lands out of step.

#include <algorithm>
#include <cstdlib>

#include "ops/checks.hpp"
#include "opwright/sdk/elements.hpp"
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

  /// Repeats the named inputs along `axis`, their outermost, until the first of them or the first
  /// output is past the limit.
  static void expect_tiles_right(const Workload& workload, std::size_t axis,
                                 const std::vector<std::string>& tiled,
                                 const Tunables& tunables = {}) {
    Trial trial(workload.op, workload.test);
    const OpSpec& spec = workload.op.spec();
    const std::int64_t at_limit =
        kLimit / std::max(trial.inputs()[input_position(spec, tiled[0])].element_count(),
                          trial.call().outputs[0].value().element_count());
    const std::int64_t tiles = at_limit + 3;
    auto descs = trial.call().inputs;
    for (const std::string& name : tiled) descs[input_position(spec, name)]->shape[axis] *= tiles;
    const Plan plan =
        workload.op.plan(workload.op.bind(descs, workload.test.attributes), {device(), tunables});
    try {
      const std::vector<Tensor> outputs = run(trial, plan, tiles);
      for (const std::int64_t index : Dims{0, at_limit / 2, at_limit, at_limit + 1, tiles - 1}) {
        EXPECT_EQ(trial.judge(views_of(tile_of(trial, outputs, index))), "")
            << "in tile " << index << describe(trial, plan);
      }
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unavailable) throw;
      GTEST_SKIP() << error.what();
    }
  }

  static std::vector<Tunables> candidates_of(const Workload& workload) {
    const Trial trial(workload.op, workload.test);
    return trial.instance(device()).candidates(trial.call());
  }

 private:
  static std::vector<Tensor> run(const Trial& trial, const Plan& plan, std::int64_t tiles) {
    std::vector<Tensor> inputs;
    for (const auto& desc : plan.call().inputs) {
      const TensorView& tile = trial.inputs()[inputs.size()];
      if (trial.op().spec().inputs[inputs.size()].name == "batch_indices") {
        inputs.push_back(indices_into_own_tile(tile, trial.inputs()[0].shape[0], tiles));
        continue;
      }
      inputs.push_back(desc ? Tensor(*desc, device()) : Tensor());
      if (desc) fill_with(storage_of(inputs.back()), device(), storage_of(tile));
    }
    std::vector<Tensor> outputs;
    for (const auto& desc : plan.call().outputs) {
      outputs.push_back(desc ? Tensor(*desc, device()) : Tensor());
      if (desc) poison(storage_of(outputs.back()), device());
    }
    const Buffer workspace(device(), plan.workspace_size());
    const Context context{.workspace = {workspace.data(), workspace.size()}};
    // NMS asks for 17 GB, which costs a CPU nothing while it stays untouched.
    poison(context.workspace.first(std::min<std::size_t>(workspace.size(), 2 * kLimit)), device());
    plan.run(views_of(inputs), views_of(outputs), context);
    check_errors(device());
    return outputs;
  }

  static Tensor indices_into_own_tile(const TensorView& tile, std::int64_t images,
                                      std::int64_t tiles) {
    std::vector<std::int64_t> indices(tile.element_count());
    read_elements(tile, 0, indices);
    const Tensor all(TensorDesc(tile.dtype, {tiles * std::ssize(indices)}));
    for (std::int64_t i = 0; i < tiles; ++i) {
      write_elements(all, i * std::ssize(indices), indices);
      for (std::int64_t& index : indices) index += images;
    }
    return copy_to(device(), all);
  }

  // On the CPU.
  static std::vector<Tensor> tile_of(const Trial& trial, const std::vector<Tensor>& outputs,
                                     std::int64_t index) {
    std::vector<Tensor> copies(outputs.size());
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const std::optional<TensorDesc>& tile = trial.call().outputs[i];
      if (!tile) continue;
      const std::byte* start = outputs[i].as<std::byte>() + index * tile->storage_bytes();
      copies[i] = copy_to(Device::cpu(), TensorView(start, *tile, device()));
    }
    return copies;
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

TEST_P(PastTwoToThe31, Nms) {
  expect_tiles_right(
      workload_of("nms", R"("batch": 3, "boxes": 2100, "classes": 91, "objects": 5, )"
                         R"("hits_per_object": 4, "max_output_boxes": 9, "dtype": "float16")"),
      0, {"scores", "boxes"});
}

TEST_P(PastTwoToThe31, DeformableAttention) {
  // The values are huge, and then the output.
  for (const char* sizes : {R"("levels": [[38, 50], [19, 25]], "queries": 7)",
                            R"("levels": [[3, 5]], "queries": 900)"}) {
    expect_tiles_right(
        workload_of("deformable_attention",
                    fmt::format(R"("batch": 3, "heads": 3, "head_size": 64, "points": 1, )"
                                R"("dtype": "float16", {})",
                                sizes)),
        0, {"value", "sampling_locations", "attention_weights"});
  }
}

TEST_P(PastTwoToThe31, DeformableConvolution) {
  // The images are huge, and then the output.
  for (const char* sizes : {R"("nchw": [3, 48, 38, 50], "out_channels": 3, "stride": [4, 4])",
                            R"("nchw": [3, 3, 19, 25], "out_channels": 96)"}) {
    const Workload workload = workload_of(
        "deformable_convolution",
        fmt::format(R"("kernel": [1, 2], "padding": [0, 0], "dtype": "float16", {})", sizes));
    for (const Tunables& tunables : candidates_of(workload))
      expect_tiles_right(workload, 0, {"x", "offset", "mask"}, tunables);
  }
}

TEST_P(PastTwoToThe31, RoiAlign) {
  // The features are huge, and then the output.
  for (const char* sizes : {R"("nchw": [3, 24, 38, 50], "output": [3, 2], "box_pixels": [4, 20])",
                            R"("nchw": [3, 48, 5, 6], "output": [14, 14], "box_pixels": [1, 4])"}) {
    const Workload workload = workload_of(
        "roi_align",
        fmt::format(R"("rois": 7, "sampling_ratio": 1, "dtype": "float16", {})", sizes));
    for (const Tunables& tunables : candidates_of(workload))
      expect_tiles_right(workload, 0, {"X", "rois", "batch_indices"}, tunables);
  }
}

OPWRIGHT_ON_EVERY_DEVICE(PastTwoToThe31);

}  // namespace
}  // namespace opwright
