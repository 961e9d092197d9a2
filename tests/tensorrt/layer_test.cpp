#include <fmt/ranges.h>

#include "expr/symbols.hpp"
#include "hosts/tensorrt/layer/log.hpp"
#include "hosts/tensorrt/layer/runner.hpp"
#include "tensorrt/support.hpp"
#include "testing/data.hpp"

namespace opwright::tensorrt {
namespace {

using enum DType;

// The formats of each combination that the builder would find for tensors of these types.
void find_formats(Layer& layer, std::vector<Port>& ports, std::size_t position,
                  const std::string& chosen, std::vector<std::string>& found) {
  if (position == ports.size()) return found.push_back(chosen.substr(1));
  for (const FormatLayout& layout : kFormatLayouts) {
    ports[position].format = layout.format;
    if (layer.supports(Ports(ports).first(position + 1)))
      find_formats(layer, ports, position + 1, chosen + " " + to_string(layout.format), found);
  }
}

std::vector<std::string> formats_of(Layer layer, const std::vector<TensorDesc>& tensors) {
  std::vector<Port> ports;
  ports.reserve(tensors.size());
  for (const TensorDesc& tensor : tensors) ports.push_back({tensor.dtype, {}, tensor.shape});
  layer.connect(ports.size() - layer.output_count(), layer.output_count());
  std::vector<std::string> found;
  find_formats(layer, ports, 0, "", found);
  return found;
}

std::vector<std::string> group_norm_formats(DType dtype, const Dims& shape, int channels_last = 0) {
  const TensorDesc x(dtype, shape);
  const TensorDesc scale = f32({shape[channels_last == 1 ? shape.size() - 1 : 1]});
  return formats_of(
      layer_of(find_operator("GroupNorm"), {{"groups", 2}, {"channels_last", channels_last}}),
      {x, scale, scale, x});
}

class TensorRtLayer : public testing::Test {
 protected:
  void SetUp() override {
    logged.clear();
    set_log_sink([](LogLevel /*level*/, const char* message) {
      logged.emplace_back(message);
      return true;
    });
  }
  void TearDown() override {
    set_log_sink(nullptr);
    use_cpu(false);
  }

  static inline std::vector<std::string> logged;
};

TEST_F(TensorRtLayer, ChannelsLastIsTheFormatThatSuitsTheTypeAndRank) {
  const std::string linear = "linear linear linear linear";
  EXPECT_THAT(group_norm_formats(float16, {-1, 6, -1, -1}),
              ElementsAre(linear, "hwc8 linear linear hwc8"));
  EXPECT_THAT(group_norm_formats(float32, {2, 6, 4, 4}),
              ElementsAre(linear, "hwc linear linear hwc"));
  EXPECT_THAT(group_norm_formats(bfloat16, {2, 6, 3, 4, 4}),
              ElementsAre(linear, "dhwc8 linear linear dhwc8"));
  EXPECT_THAT(group_norm_formats(float16, {2, 6, 4}), ElementsAre(linear));
  EXPECT_THAT(group_norm_formats(float16, {2, 4, 4, 6}, 1), ElementsAre(linear));
  EXPECT_THAT(group_norm_formats(int32, {2, 6, 4, 4}), IsEmpty());
}

TEST_F(TensorRtLayer, TensorsOfDifferentRankShareTheFormat) {
  const Layer crop =
      layer_of(find_operator("CropAndResizeDynamic"), {{"crop_height", 2}, {"crop_width", 3}});
  EXPECT_THAT(
      formats_of(crop, {{float16, {1, 5, 9, 9}}, f32({1, 7, 4, 1}), {float16, {1, 7, 5, 2, 3}}}),
      ElementsAre("linear linear linear", "hwc8 linear hwc8"));
}

TEST_F(TensorRtLayer, AFormatMustSuitEveryFormThatDynamicShapesLeaveOpen) {
  const Layer layer =
      layer_of(find_operator("SkipGroupNorm"), {{"groups", 2}, {"channels_last", 0}});
  const TensorDesc x = f32({-1, 6, -1, -1});
  const auto with_skip = [&](const Dims& skip) {
    return formats_of(layer, {x, f32({6}), f32({6}), f32(skip), x});
  };
  const std::string linear = "linear linear linear linear linear";
  EXPECT_THAT(with_skip(x.shape), ElementsAre(linear, "hwc linear linear hwc hwc"));
  EXPECT_THAT(with_skip({-1, 1, 1, 6}), ElementsAre(linear, "hwc linear linear linear hwc"));
  EXPECT_THAT(with_skip({-1, -1, -1, -1}), ElementsAre(linear));
}

Layer tpg_layer() {
  return layer_of(operator_from(R"(
Add:
  plugin_type: IPluginV2DynamicExt
  inputs: {a: {shape: -1x3x4x4}, b: {shape: -1x3x4x4}}
  outputs: {c: {shape: -1x3x4x4}}
  support_format_combination:
    - float16+float16+float16
    - float16:CHW2+float16:HWC8+float16:CHW2
    - int8:CHW4+int8:CHW4+float16
    - int8:CHW32+int8:CHW32+int8:CHW32
)"));
}

TEST_F(TensorRtLayer, CombinationsAreTakenWhole) {
  const TensorDesc half(float16, {-1, 3, 4, 4});
  const TensorDesc byte(int8, half.shape);
  EXPECT_THAT(formats_of(tpg_layer(), {half, half, half}),
              ElementsAre("linear linear linear", "chw2 hwc8 chw2"));
  EXPECT_THAT(formats_of(tpg_layer(), {byte, byte, half}), ElementsAre("chw4 chw4 linear"));
  EXPECT_THAT(formats_of(tpg_layer(), {byte, byte, byte}), ElementsAre("chw32 chw32 chw32"));
  EXPECT_THAT(formats_of(tpg_layer(), {half, byte, half}), IsEmpty());
}

TEST_F(TensorRtLayer, ARefusalNamesTheTensorTheOfferAndWhatIsAccepted) {
  const std::vector<Port> ports = {{int8, Format::chw4, {1, 3, 4, 4}},
                                   {float32, Format::linear, {1, 3, 4, 4}}};
  EXPECT_FALSE(tpg_layer().supports(ports));
  EXPECT_THAT(logged, ElementsAre("Add: 'b' is offered as float32:linear, but after the tensors "
                                  "before it accepts int8:chw4"));
}

TEST_F(TensorRtLayer, OnlyAWeaklyTypedNetworkMayConvertFloats) {
  const Layer layer = tpg_layer();
  EXPECT_THAT(
      error_of([&] {
        layer.output_types({float32, float32}, Typing::strong);
      }),
      HasSubstr("(a, b) are (float32, float32), but their types must be (float16, float16)"));
  EXPECT_THAT(layer.output_types({float32, float32}, Typing::perhaps_weak), ElementsAre(float16));
  EXPECT_THAT(error_of([&] {
                layer.output_types({int32, int32}, Typing::perhaps_weak);
              }),
              HasSubstr("(int32, int32)"));
}

TEST_F(TensorRtLayer, ManyUntypedInputsDoNotSlowTheSearchForPrecisions) {
  std::string inputs;
  for (int i = 0; i < 40; ++i) inputs += fmt::format("x{}: {{}}, ", i);
  const Layer layer = layer_of(operator_from(
      "{name: Many, types: {T: [float16, int8]}, outputs: {y: {type: T}}, inputs: {first: {type: "
      "T}, " +
      inputs + "last: {type: T}}}"));
  std::vector<DType> given(42, float32);
  EXPECT_THAT(layer.output_types(given, Typing::perhaps_weak), ElementsAre(float16));
  given.back() = int8;
  EXPECT_THAT(layer.output_types(given, Typing::perhaps_weak), ElementsAre(int8));
  given.back() = int32;
  EXPECT_THAT(error_of([&] { layer.output_types(given, Typing::perhaps_weak); }),
              HasSubstr("must be float16 or int8"));
}

TEST_F(TensorRtLayer, SaysWhichExtentHasNoRule) {
  Symbols symbols;
  const DimList shape = {symbols.add("N"), 3, 4, 4};
  EXPECT_THAT(error_of([&] {
                tpg_layer().output_shapes({shape, shape}, symbols);
              }),
              HasSubstr("no rule for extent 0 of output 'c'"));
}

TEST_F(TensorRtLayer, FormatsLieInMemoryAsTensorRtDocuments) {
  const Dims shape = {2, 5, 3, 4};
  const TensorDesc chw4 = desc_of({int8, Format::chw4, shape});
  const TensorDesc hwc8 = desc_of({float16, Format::hwc8, shape});
  for (std::int64_t i = 0; i < product(shape); ++i) {
    const std::int64_t n = i / 60;
    const std::int64_t c = i / 12 % 5;
    const std::int64_t pixel = i % 12;
    ASSERT_EQ(chw4.offset_of(i), ((n * 2 + c / 4) * 12 + pixel) * 4 + c % 4);
    ASSERT_EQ(hwc8.offset_of(i), (n * 12 + pixel) * 8 + c);
  }
  EXPECT_EQ(chw4.storage_bytes(), chw4.offset_of(product(shape) - 1) + 1);
  EXPECT_EQ(bytes_of({int8, Format::chw4, shape}), 2 * 8 * 12);
  EXPECT_EQ(bytes_of({float16, Format::hwc8, shape}), 2 * 12 * 8 * 2);
  EXPECT_EQ(desc_of({int8, Format::linear, shape, 0.25F}).scale, 0.25F);
}

// One pixel of three channels, whose input could pass for linear although its crops cannot.
TEST_F(TensorRtLayer, PaddingComesOutAsZeros) {
  use_cpu(true);
  const Layer layer =
      layer_of(find_operator("CropAndResizeDynamic"), {{"crop_height", 1}, {"crop_width", 2}});
  const std::vector<Port> ports = {{float16, Format::hwc8, {1, 3, 1, 1}},
                                   {float32, Format::linear, {1, 1, 4}},
                                   {float16, Format::hwc8, {1, 1, 3, 1, 2}}};
  const std::array<std::uint16_t, 8> pixel = {0x3C00, 0x4000, 0x4200};
  const std::array<float, 4> box = {0, 0, 1, 1};
  std::vector<std::uint16_t> crop(16, 0xFFFF);
  const std::array<const void*, 2> inputs = {pixel.data(), box.data()};
  void* output = crop.data();
  Runner runner;
  runner.prepare(layer, ports);
  runner.run(inputs.data(), &output, nullptr, nullptr);
  EXPECT_THAT(std::span(crop).first(8), testing::ElementsAreArray(pixel));
  EXPECT_THAT(std::span(crop).last(8), testing::ElementsAreArray(pixel));
}

TEST_F(TensorRtLayer, ShapesThatBreakARuleAreRefusedBeforeARun) {
  use_cpu(true);
  const Layer layer = layer_of(find_operator("GroupNormalizationPlugin"), {{"num_groups", 2}});
  const auto refusal = [&](const Dims& input, const Dims& output) {
    const Port scale{.shape = {input[1]}};
    const std::vector<Port> ports = {{.shape = input}, scale, scale, {.shape = output}};
    return error_of([&] { Runner().prepare(layer, ports); });
  };
  EXPECT_THAT(refusal({1, 3, 2}, {1, 3, 2}), HasSubstr("C % num_groups == 0 is broken"));
  EXPECT_THAT(refusal({1, 4, 2}, {1, 4, 1}), HasSubstr("has the shape 1x4x1, but needs 1x4x2"));
}

TEST_F(TensorRtLayer, CandidatesAreTacticsUnlessTheirSpeedDependsOnData) {
  use_cpu(true);
  const Port x{.shape = {2, 4, 9}};
  const Layer norm = layer_of(find_operator("GroupNorm"), {{"groups", 3}});
  EXPECT_THAT(tactics_for(norm, std::vector{x, x}),
              ElementsAre(candidate_id({}), candidate_id({{"STRATEGY", "fused"}}),
                          candidate_id({{"STRATEGY", "split"}})));
  const Port indices{.dtype = DType::int32, .shape = x.shape};
  EXPECT_THAT(
      tactics_for(layer_of(find_operator("ScatterElements")), std::vector{x, indices, x, x}),
      IsEmpty());
}

TEST_F(TensorRtLayer, ClonesShareOneInstance) {
  const Layer layer = layer_of(find_operator("GroupNorm"), {{"groups", 3}});
  EXPECT_EQ(&Layer(layer).instance({}).attributes(), &layer.instance({}).attributes());
}

TEST_F(TensorRtLayer, AShapeInputThatArrivesAsAnOrdinaryOneIsExplained) {
  const Layer layer = layer_of(operator_from(
      "{name: A, inputs: {x: {}}, shape_inputs: {n: {type: int32}}, outputs: {y: {shape: [n]}}}"));
  Symbols symbols;
  EXPECT_EQ(layer.output_shapes({{3}}, symbols, {{5}}), std::vector<DimList>{{5}});
  EXPECT_THAT(error_of([&] {
                layer.output_shapes({{3}, {1}}, symbols);
              }),
              HasSubstr("tensorrt_plugin_shape_input_indices"));
}

TEST(TensorRtWorkspace, TheBoundsCoverTheirPlansOnCuda) {
  if (cuda_device_count() == 0) GTEST_SKIP() << "there is no GPU";
  const Random random(1);
  std::uint64_t draws = 0;
  const auto up_to = [&](int bits) {
    const std::int64_t most = std::int64_t{1} << random.below(draws++, bits + 1);
    return 1 + random.below(draws++, most);
  };
  const auto check = [](const char* name, const InputDescs& inputs, const Attributes& attributes) {
    const Operator& op = find_operator(name);
    const Call call = op.bind(inputs, attributes);
    const Instance instance(op, attributes, Device::cuda());
    for (const Tunables& tunables : instance.candidates(call)) {
      EXPECT_LE(instance.plan(call, tunables).workspace_size(), instance.workspace_bound(call))
          << fmt::format("{} of {} with {}", name, to_string(inputs[0].value_or(TensorDesc())),
                         to_string(inputs[1].value_or(TensorDesc())));
    }
  };
  const std::array reductions = {"none", "add", "mul", "max", "mean"};
  for (int i = 0; i < 2000; ++i) {
    const DType dtype = i % 2 == 0 ? float16 : float32;
    const std::int64_t groups = i % 3 == 0 ? 32 : up_to(10);
    const std::int64_t channels = groups * up_to(6);
    const Dims shape = {up_to(6), channels, up_to(18)};
    const TensorDesc x(dtype, shape,
                       i % 4 < 2 ? linear_strides(shape) : channels_last_strides(shape));
    check("GroupNormalizationPlugin", {x, f32({channels}), f32({channels})},
          {{"num_groups", groups}});

    const Dims data = {up_to(6), up_to(18), up_to(9)};
    const Dims updates = {data[0], up_to(18), i % 7 == 0 ? (data[2] + 1) / 2 : data[2]};
    check("ScatterElements",
          {TensorDesc(dtype, data), TensorDesc(int32, updates), TensorDesc(dtype, updates)},
          {{"axis", 1}, {"reduction", reductions[i % 5]}, {"deterministic", i % 3 == 0}});
  }
}

}  // namespace
}  // namespace opwright::tensorrt
