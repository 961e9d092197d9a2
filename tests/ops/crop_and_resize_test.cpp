#include "ops/checks.hpp"

namespace opwright {
namespace {

using CropAndResize = DeviceTest;

TEST_P(CropAndResize, RandomProblemsAreRight) {
  for_each_problem(crop_and_resize_problem, [](const std::string& line, std::uint64_t seed) {
    Workload workload = workload_of(line);
    if (seed % 2 == 1) {  // The other shape that rois may have.
      CaseInput& rois = workload.test.inputs[1];
      rois.desc = {DType::float32, Dims(std::span(rois.desc.shape).first(3))};
      rois.data = [make = rois.data, desc = rois.desc] {
        return copy_to(Device::cpu(), TensorView(make().data, desc));
      };
    }
    expect_right(workload, device(), Bits::may_vary);
  });
}

// At these sizes float32 puts the last sample of a whole-image box just past the edge.
TEST_P(CropAndResize, BoxesThatTouchTheEdgeLoseNoSample) {
  for (const int side : {8, 15, 29, 57, 113}) {
    for (const bool channels_last : {false, true}) {
      Workload workload = workload_of(
          "crop_and_resize",
          fmt::format(R"("nchw": [1, 4, {0}, {0}], "channels_last": {1}, "crop": [14, 14], )"
                      R"("boxes_per_image": 40, "box_side": [0.1, 0.9], "boxes": "edges")",
                      side, channels_last));
      CaseInput& maps = workload.test.inputs[0];
      const auto ones = [](const TensorDesc& desc) -> TensorSource {
        return [desc] { return make_tensor(desc, [](std::int64_t) { return 1.0; }); };
      };
      maps.data = ones(maps.desc);
      workload.test.outputs = {
          {.name = "pfmap", .data = ones({DType::float32, {1, 40, 4, 14, 14}})}};
      expect_right(workload, device(), Bits::may_vary);
    }
  }
}

OPWRIGHT_ON_EVERY_DEVICE(CropAndResize);

}  // namespace
}  // namespace opwright
