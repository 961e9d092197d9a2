#include "ops/checks.hpp"

namespace opwright {
namespace {

class Detection : public DeviceTest {
 protected:
  static void expect_random_problems_right(ProblemMaker make) {
    for_each_problem(make, [](const std::string& line, std::uint64_t /*seed*/) {
      expect_right(workload_of(line), device(), Bits::may_vary);
    });
  }

  static void fill(Case& test, std::string_view name, double value) {
    edit_input(test, name, [=](const Tensor& tensor) {
      for (std::int64_t i = 0; i < tensor.element_count(); ++i) set_element(tensor, i, value);
    });
  }

  static void expect_zeros(Workload workload, const std::string& output, const Dims& shape) {
    const TensorDesc desc(DType::float32, shape);
    workload.test.outputs = {{.name = output, .tolerance = Tolerance(), .data = [desc] {
                                return make_tensor(desc, [](std::int64_t) { return 0.0; });
                              }}};
    expect_right(workload, device(), Bits::may_vary);
  }
};

using Nms = Detection;
using DeformableAttention = Detection;
using DeformableConvolution = Detection;
using RoiAlign = Detection;

TEST_P(Nms, RandomProblemsAreRight) { expect_random_problems_right(nms_problem); }

// NVIDIA's plugin looks at no more than 5,000 candidates.
TEST_P(Nms, TheLastOfManySuppressedCandidatesIsStillFound) {
  constexpr std::int64_t kBoxes = 20'000;
  Workload workload = workload_of(
      "nms", fmt::format(R"("batch": 1, "boxes": {0}, "classes": 1, "objects": 1, )"
                         R"("hits_per_object": {0}, "scores": "tied", "iou_threshold": 0.1, )"
                         R"("indices_output": true)",
                         kBoxes));
  edit_input(workload.test, "boxes", [](const Tensor& boxes) {
    write_elements(boxes, 4 * (kBoxes - 1), std::array{5000.0, 5000.0, 5010.0, 5010.0});
  });
  const std::vector<Tensor> outputs = expect_right(workload, device(), Bits::repeat);
  ASSERT_EQ(outputs.size(), 5);
  EXPECT_EQ(outputs[0].as<std::int32_t>()[0], 2);
  EXPECT_EQ(outputs[4].as<std::int32_t>()[0], 0);
  EXPECT_EQ(outputs[4].as<std::int32_t>()[1], kBoxes - 1);
}

TEST_P(DeformableAttention, RandomProblemsAreRight) {
  expect_random_problems_right(deformable_attention_problem);
}

TEST_P(DeformableAttention, SamplesOutsideGiveZeroWhateverTheValueHolds) {
  Workload workload = workload_of(
      "deformable_attention",
      R"("batch": 1, "levels": [[4, 5], [2, 3]], "heads": 2, "head_size": 8, "points": 3)");
  fill(workload.test, "value", NAN);
  fill(workload.test, "attention_weights", HUGE_VAL);
  fill(workload.test, "sampling_locations", 1.25);
  expect_zeros(workload, "output", {1, 26, 2, 8});
}

TEST_P(DeformableConvolution, RandomProblemsAreRight) {
  expect_random_problems_right(deformable_convolution_problem);
}

// Tensor cores round towards zero, which a long sum of float32 would show.
TEST_P(DeformableConvolution, ALongSumKeepsThePrecisionOfFloat32) {
  Workload workload =
      workload_of("deformable_convolution", R"("nchw": [1, 1024, 5, 6], "out_channels": 32)");
  fill(workload.test, "weight", 0.001);
  fill(workload.test, "x", 0.7);
  expect_right(workload, device(), Bits::repeat);
}

TEST_P(DeformableConvolution, SamplesOutsideGiveZeroWhateverTheImageHolds) {
  Workload workload = workload_of("deformable_convolution",
                                  R"("nchw": [1, 16, 4, 5], "out_channels": 8, "no_bias": true)");
  fill(workload.test, "x", NAN);
  fill(workload.test, "mask", HUGE_VAL);
  fill(workload.test, "offset", 5);
  expect_zeros(workload, "output", {1, 8, 4, 5});
}

TEST_P(RoiAlign, RandomProblemsAreRight) { expect_random_problems_right(roi_align_problem); }

TEST_P(RoiAlign, SamplesOutsideGiveZeroWhateverTheImageHolds) {
  for (const char* mode : {"avg", "max"}) {
    Workload workload = workload_of(
        "roi_align", fmt::format(R"("nchw": [1, 8, 4, 5], "rois": 3, "output": [2, 2], )"
                                 R"("box_pixels": [1, 2], "sampling_ratio": 2, "mode": "{}")",
                                 mode));
    fill(workload.test, "X", NAN);
    fill(workload.test, "rois", 7);
    expect_zeros(workload, "Y", {3, 8, 2, 2});
  }
}

OPWRIGHT_ON_EVERY_DEVICE(Nms);
OPWRIGHT_ON_EVERY_DEVICE(DeformableAttention);
OPWRIGHT_ON_EVERY_DEVICE(DeformableConvolution);
OPWRIGHT_ON_EVERY_DEVICE(RoiAlign);

}  // namespace
}  // namespace opwright
