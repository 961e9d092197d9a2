// A user's library and our own, built for each TensorRT, through TensorRT's interfaces.

#include "testing/tensorrt/library.hpp"
#include "tensorrt/sample_operators.hpp"
#include "tensorrt/support.hpp"
#include "testing/hosts.hpp"

namespace opwright::tensorrt {
namespace {

namespace fs = std::filesystem;

class TensorRtLibrary : public testing::TestWithParam<int> {
 protected:
  static fs::path sample() { return fmt::format("{}/libsample_{}.so", SAMPLE_FOLDER, GetParam()); }
  static fs::path own() {
    return own_library_folder() / fmt::format("tensorrt-{}/libopwright_tensorrt.so", GetParam());
  }

  static Outcome run(const Operator& op, const TensorDesc& input, const Attributes& attributes,
                     bool in_place = false) {
    const Case test{.attributes = attributes,
                    .inputs = {{op.spec().inputs[0].name, input}},
                    .in_place = in_place};
    return open_host("tensorrt", sample())(op, test, Device::cpu());
  }

  static std::string stretch_failure(const char* fault) {
    return run(sample_operators()[1], f32({5}), {{"times", 2}, {"fault", fault}}).failure;
  }
};

MATCHER(Passed, "") {
  *result_listener << arg.failure << arg.skipped;
  return arg.passed();
}

TEST_P(TensorRtLibrary, TpgsTypesFormatsAndAttributesAllArrive) {
  const Attributes attributes = {{"a.f64", 0.25}, {"f32", 0.5},
                                 {"f16", 0.25},   {"i32", std::vector<std::int64_t>{9, -6}},
                                 {"i8", -2},      {"text", "ab"}};
  for (const auto& [dtype, last_formats] :
       {std::pair{DType::float32, "float32:chw32 -> float32:linear"},
        {DType::float16, "float16:chw4 -> float16:hwc8"},
        {DType::int8, "int8:chw4 -> int8:chw32"}}) {
    const Outcome outcome = run(sample_operators()[0], {dtype, {2, 5, 2, 3}}, attributes);
    EXPECT_THAT(outcome, Passed());
    EXPECT_THAT(outcome.policy, AllOf(HasSubstr("IPluginV2DynamicExt"), HasSubstr(last_formats)));
  }
}

TEST_P(TensorRtLibrary, ShapesFollowTheSpec) {
  EXPECT_THAT(run(sample_operators()[1], f32({5}), {{"times", 3}}), Passed());
  EXPECT_THAT(run(sample_operators()[1], f32({0}), {{"times", 3}}), Passed());
}

TEST_P(TensorRtLibrary, OnlyV3RunsInPlace) {
  const Outcome outcome = run(sample_operators()[1], f32({5}), {{"times", 1}}, true);
  if (GetParam() < 10) {
    EXPECT_THAT(outcome.failure, HasSubstr("only an IPluginV3"));
  } else {
    EXPECT_THAT(outcome, Passed());
  }
}

TEST_P(TensorRtLibrary, TheTestHostNoticesWhatAPluginGetsWrong) {
  EXPECT_EQ(stretch_failure("overrun"), "the plugin wrote past the end of y");
  EXPECT_EQ(stretch_failure("input"), "the plugin changed its input x");
  EXPECT_THAT(stretch_failure("throw"), HasSubstr("Stretch: something other than"));
  EXPECT_THAT(stretch_failure("unwritten"), HasSubstr("y: 10 of 10 elements"));
  EXPECT_THAT(stretch_failure("nan"), AllOf(HasSubstr("y: 1 of 10 elements"), HasSubstr("nan")));
  // Lost in serialisation, so the reloaded plugin takes the default.
  EXPECT_THAT(stretch_failure("forgotten"), HasSubstr("y: 10 of 10 elements are off"));

  const Operator misdescribed = operator_from(R"(
name: Stretch
inputs: {x: {shape: [N]}}
outputs: {y: {shape: [N + times]}}
attributes: {times: {type: int32}}
)");
  EXPECT_THAT(run(misdescribed, f32({5}), {{"times", 2}}).failure,
              HasSubstr("y: the plugin makes it 10, but the spec says 7"));
  EXPECT_THAT(run(operator_from("{name: Strech, inputs: {x: {}}}"), f32({5}), {}).failure,
              HasSubstr("no plugin 'Strech'; did you mean 'Stretch'?"));
}

TEST_P(TensorRtLibrary, TheTestHostAlsoPassesFieldsAsTheParserDoes) {
  const Outcome outcome = run(sample_operators()[1], f32({5}), {{"times", 2}, {"fault", "none"}});
  EXPECT_THAT(outcome, Passed());
  EXPECT_THAT(outcome.policy, HasSubstr("fields as the ONNX parser makes them"));
}

TEST_P(TensorRtLibrary, TwoLibrariesListTheirOwnPlugins) {
  const auto names = [](const LibraryInfo& info) {
    std::vector<std::string> found;
    found.reserve(info.creators.size());
    for (const CreatorInfo& creator : info.creators)
      found.push_back(fmt::format("{}::{}/{}", creator.name_space, creator.name, creator.version));
    return found;
  };
  const LibraryInfo ours = inspect_library(own());
  EXPECT_EQ(ours.major, GetParam());
  EXPECT_TRUE(ours.has_entry_point);
  EXPECT_THAT(names(inspect_library(sample())),
              ElementsAre("::Weigh/1", "sample::Stretch/3", "::Many/1"));
  std::vector<std::string> expected = {"::GroupNorm/1", "::SkipGroupNorm/1",
                                       "opwright::ScatterElements_opwright/1"};
  for (const char* name :
       {"GroupNormalizationPlugin", "CropAndResizeDynamic", "ScatterElements", "EfficientNMS_TRT",
        "MultiscaleDeformableAttnPlugin_TRT", "ModulatedDeformConv2d", "ROIAlign_TRT"})
    expected.push_back(fmt::format("opwright::{}_IPluginV2/1", name));
  for (const Operator& op : builtin_operators())
    expected.push_back(fmt::format("opwright::{}/{}", op.name(), op.spec().version));
  EXPECT_THAT(names(ours), testing::UnorderedElementsAreArray(expected));
}

TEST_P(TensorRtLibrary, AProbeFindsTypesOutputsAndRefusals) {
  const CreatorInfo crop{"CropAndResizeDynamic", "1", "opwright"};
  const std::vector<Field> size = {make_field("crop_height", 2), make_field("crop_width", 2)};
  const PluginProbe probe = probe_plugin(own(), crop, size, {{-1, 3, -1, -1}, {-1, -1, 4}});
  EXPECT_EQ(probe.output_count, 1);
  ASSERT_EQ(probe.input_types.size(), GetParam() < 10 ? 2 : 3);
  EXPECT_THAT(probe.input_types[1], ElementsAre(DType::float16, DType::float32));
  EXPECT_THAT(probe_plugin(own(), crop, {}, {}).refusal, HasSubstr("'crop_height' is required"));
  EXPECT_THAT(probe_plugin(own(), crop, size, {{3, 3}, {1, 1, 4}}).refusal,
              HasSubstr("'feature_maps' has the shape [3, 3]"));
  EXPECT_EQ(probe_plugin(own(), {"SkipGroupNorm", "1"},
                         {make_field("groups", 1), make_field("num_outputs", 2)}, {})
                .output_count,
            2);
}

TEST_P(TensorRtLibrary, AProbeDoesNotTryEveryCombinationBeforeARefusedInput) {
  EXPECT_THAT(probe_plugin(sample(), {"Many", "1"}, {}, std::vector<Dims>(11, {3})).refusal,
              HasSubstr("'k' has the shape [3]"));
}

INSTANTIATE_TEST_SUITE_P(, TensorRtLibrary, testing::ValuesIn(built_majors()),
                         testing::PrintToStringParamName());

TEST(TensorRtInspection, SaysWhatIsNoPluginLibrary) {
  EXPECT_THAT(error_of([] { inspect_library("absent.so"); }), HasSubstr("cannot read absent.so"));
  EXPECT_THAT(inspect_library("CMakeLists.txt").load_failure, HasSubstr("invalid ELF header"));
  EXPECT_THAT(error_of([] { open_host("tensorrt", own_library_folder() / "libopwright.so.1"); }),
              HasSubstr("does not export getCreators"));
}

}  // namespace
}  // namespace opwright::tensorrt
