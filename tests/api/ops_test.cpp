#include <gmock/gmock.h>

#include <cmath>

#include "opwright/opwright.hpp"
#include "opwright/sdk/elements.hpp"

namespace opwright {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

// On the GPU if there is one, else on the CPU.
Tensor tensor_of(const TensorDesc& desc, const std::vector<double>& values) {
  const Tensor tensor(desc);
  write_elements(tensor, 0, values);
  return copy_to(default_device(), tensor);
}

Tensor floats(const Dims& shape, const std::vector<double>& values) {
  return tensor_of({DType::float32, shape}, values);
}

void expect_values(const TensorView& tensor, const std::vector<double>& expected) {
  check_errors(tensor.device);
  std::vector<double> values(tensor.element_count());
  read_elements(copy_to(Device::cpu(), tensor), 0, values);
  EXPECT_THAT(values, testing::Pointwise(testing::DoubleNear(1e-5), expected));
}

TEST(Api, GroupNormKeepsTheLayoutAndNeedsNoGammaOrBeta) {
  const Dims shape = {1, 2, 2};
  const Tensor x = tensor_of({DType::float32, shape, channels_last_strides(shape)}, {1, 3, 20, 10});
  const Tensor y = group_norm(x, 2, {.epsilon = 0});
  EXPECT_EQ(y.strides, x.strides);
  expect_values(y, {-1, 1, 1, -1});
}

TEST(Api, GroupNormTakesEveryOption) {
  const Tensor x = floats({1, 2}, {0, 2});
  const Tensor y(x, x.device);
  const Tensor gamma = floats({2}, {2, 4});
  const Tensor beta = floats({2}, {1, 1});
  group_norm_into(y, x, 1,
                  {.gamma = gamma, .beta = beta, .epsilon = 3, .activation = Activation::silu});
  expect_values(y, {0, 3 / (1 + std::exp(-3))});
}

TEST(Api, SkipIsWholeOrOneValueForEachChannel) {
  const Tensor x = floats({1, 2, 1, 2}, {0, 2, 0, 2});
  const Tensor bias = floats({2}, {0, 1});
  const Tensor skips[] = {floats(x.shape, {1, 1, 4, 4}), floats({1, 2}, {1, 4}),
                          floats({1, 2, 1, 1}, {1, 4})};
  for (const Tensor& skip : skips) {
    const SkipGroupNormOptions options{.bias = bias, .epsilon = 11};
    const std::vector<double> normalised = {-0.75, -0.25, 0.25, 0.75};
    const auto [y, sum] = skip_group_norm_with_sum(x, skip, 1, options);
    expect_values(sum, {1, 3, 5, 7});
    expect_values(y, normalised);
    expect_values(skip_group_norm(x, skip, 1, options), normalised);

    skip_group_norm_into(sum, y, x, skip, 1, options);
    expect_values(sum, normalised);
    expect_values(y, {1, 3, 5, 7});
    skip_group_norm_into(y, x, skip, 1, options);
    expect_values(y, normalised);
  }
  EXPECT_THAT(
      [&] {
        skip_group_norm(x, floats({1, 1, 1, 2}, {1, 4}), 1);
      },
      ThrowsMessage<Error>(HasSubstr("skip is 1x1x1x2")));
}

TEST(Api, CropsAreHeightThenWidth) {
  const Tensor image = floats({1, 1, 2, 2}, {1, 2, 3, 4});
  const Tensor crops = crop_and_resize(image, floats({1, 1, 4}, {0, 0, 1, 1}), {2, 3});
  EXPECT_EQ(crops.shape, (Dims{1, 1, 1, 2, 3}));
  expect_values(crops, {1, 1.5, 2, 3, 3.5, 4});
  crop_and_resize_into(crops, image, floats({1, 1, 4}, {1, 0, 0, 1}), {.height = 2, .width = 3});
  expect_values(crops, {3, 3.5, 4, 1, 1.5, 2});
}

TEST(Api, ScatterTakesEveryReduction) {
  const Tensor data = floats({1, 2}, {7, 4});
  const Tensor indices = tensor_of({DType::int64, {1, 2}}, {1, -1});
  const Tensor updates = floats({1, 2}, {9, 5});
  using enum ScatterReduction;
  const std::pair<ScatterReduction, double> results[] = {{none, 5}, {add, 18}, {mul, 180},
                                                         {min, 4},  {max, 9},  {mean, 6}};
  for (const auto& [reduction, result] : results) {
    expect_values(scatter_elements(data, indices, updates, {1, reduction, true}), {7, result});
  }
  scatter_elements_into(data, data, indices, updates, {.axis = -1, .reduction = add});
  expect_values(data, {7, 18});
}

TEST(Api, GatherScatterTakesEveryOption) {
  const Tensor data = floats({2, 2}, {1, 2, 3, 4});
  const Tensor x = floats({3, 2}, {10, 20, 30, 40, 50, 60});
  const Tensor sources = tensor_of({DType::int64, {2}}, {0, -1});
  const Tensor targets = tensor_of({DType::int64, {2}}, {1, 1});
  expect_values(gather_scatter(floats({2}, {7, 0}), x, sources, targets), {7, 7, 60, 80});
  const Tensor weights = floats({2}, {3, -1});
  gather_scatter_into(data, data, x, sources, targets,
                      {.weights = weights,
                       .reduction = ScatterReduction::mean,
                       .include_self = false,
                       .deterministic = true});
  expect_values(data, {1, 2, -10, 0});
}

TEST(Api, AWrongCallNamesItsCause) {
  const Tensor x = floats({1, 2}, {0, 2});
  EXPECT_THAT([&] { group_norm(x, 3); }, ThrowsMessage<Error>(HasSubstr("groups")));
  EXPECT_THAT(
      [&] {
        group_norm_into(floats({2}, {0, 0}), x, 1);
      },
      ThrowsMessage<Error>(HasSubstr("'Y'")));
  const auto scatter_outside = [&] {
    scatter_elements(x, tensor_of({DType::int32, {1, 2}}, {0, 1}), x);
    check_errors(x.device);
  };
  EXPECT_THAT(scatter_outside, ThrowsMessage<Error>(HasSubstr("indices")));
}

TEST(Api, NmsTakesEveryOption) {
  const Tensor boxes = floats({1, 3, 4}, std::vector<double>(12));
  const Tensor anchors = floats({1, 3, 4}, {5, 5, 10, 10, 5, 5, 10, 7, 25, 25, 10, 10});
  const Tensor logits = floats({1, 3, 3}, {9, 0, -9, 9, -9, 1, 9, -1, -9});
  const Detections<Tensor> found = nms(boxes, logits,
                                       {.score_threshold = 0.25,
                                        .iou_threshold = 0.6,
                                        .max_output_boxes = 3,
                                        .anchors = anchors,
                                        .box_coding = BoxCoding::centre_and_size,
                                        .background_class = 0,
                                        .sigmoid = true,
                                        .class_agnostic = true});
  expect_values(found.counts, {2});
  expect_values(found.boxes, {0, 1.5, 10, 8.5, 20, 20, 30, 30, 0, 0, 0, 0});
  expect_values(found.scores, {0.731059, 0.268941, 0});
  expect_values(found.classes, {2, 1, 0});
  expect_values(found.indices, {1, 2, 0});

  nms_into({found.counts, found.boxes, found.scores, found.classes, found.indices}, anchors, logits,
           {.score_threshold = 10, .max_output_boxes = 3});
  expect_values(found.counts, {0});
}

TEST(Api, DeformableAttentionSumsItsPoints) {
  const Tensor value = floats({1, 2, 1, 1}, {1, 10});
  const Tensor sides = tensor_of({DType::int64, {1, 2}}, {1, 2});
  const Tensor starts = tensor_of({DType::int64, {1}}, {0});
  expect_values(deformable_attention({value, sides, starts},
                                     floats({1, 1, 1, 1, 2, 2}, {0.25, 0.5, 0.75, 0.5}),
                                     floats({1, 1, 1, 1, 2}, {2, 3})),
                {32});
}

TEST(Api, DeformConv2dFindsItsGroupsAndHasTheHeightFirst) {
  const Tensor x = floats({1, 2, 1, 3}, {1, 2, 3, 4, 5, 6});
  const Tensor offset = floats({1, 4, 1, 2}, {0, 0, 1, 0, 0, 0, 0, -1});
  expect_values(deform_conv2d(x, offset, floats({2, 1, 1, 1}, {1, 10}),
                              {.bias = floats({2}, {100, 200}), .stride = {1, 2}}),
                {102, 103, 240, 250});
}

TEST(Api, RoiAlignTakesEveryOption) {
  const Tensor x = floats({1, 1, 2, 2}, {1, 2, 3, 4});
  const Tensor rois = floats({1, 4}, {0, 0, 4, 4});
  const Tensor images = tensor_of({DType::int32, {1}}, {0});
  RoiAlignOptions options{.spatial_scale = 0.5, .sampling_ratio = 1, .aligned = true};
  expect_values(roi_align(x, rois, images, {1, 2}, options), {2, 3});
  options.pooling = RoiPooling::max;
  expect_values(roi_align(x, rois, images, {1, 2}, options), {1.5, 2});
}

}  // namespace
}  // namespace opwright
