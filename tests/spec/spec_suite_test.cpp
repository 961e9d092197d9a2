#include "testing/spec_suite.hpp"

#include <cstdlib>
#include <set>

#include "core/files.hpp"
#include "spec/signatures.hpp"
#include "spec/support.hpp"
#include "testing/runner.hpp"
#include "testing/shape_search.hpp"
#include "testing/trial.hpp"

namespace opwright {
namespace {

using testing::Each;
using testing::SizeIs;

constexpr const char* kScatter = R"(
name: ScatterElements
inputs: {base: {}, where: {}, what: {}}
outputs: {result: {}}
attributes: {axis: {type: int32}, reduction: {type: string}}
tests:
  golden_file: plugin/scatter_golden.json
  reference_script: plugin/scatter.py
  configs:
    sums:
      types: {base: bfloat16, where: int64, what: bfloat16}
      attributes: {axis: {one_of: [0, -1]}, reduction: add}
)";

constexpr const char* kScatterScript = R"(
import numpy as np
def ref(inputs, attributes, version="1"):
    assert attributes["reduction"] == "add" and version == "1"
    index = list(np.indices(inputs["where"].shape))
    index[attributes["axis"][0]] = inputs["where"]
    result = inputs["base"].astype(np.float64)
    np.add.at(result, tuple(index), inputs["what"])
    return {"result": result}
)";

// Saved by NumPy, with `base` in Fortran order and `where` in the older latin-1 form.
std::string golden_text() { return read_file("tests/spec/data/scatter_golden.json", 1 << 20); }

class SpecSuite : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  void write(const std::string& name, const std::string& text) const {
    write_file(folder_ + "/" + name, text, IfExists::replace);
  }

  Suite load(const std::string& spec) const {
    write("spec.yaml", spec);
    return load_suite(folder_ + "/spec.yaml", "");
  }

  static std::vector<std::string> failures(const Suite& suite) {
    std::vector<std::string> texts(suite.cases.size());
    std::ranges::transform(suite.cases, texts.begin(), [&](const Case& test) {
      return run_case(suite.op, test, Device::cpu()).failure;
    });
    return texts;
  }

  std::string folder_ = testing::TempDir() + "spec suite's $XXXXXX";
};

TEST_F(SpecSuite, ExpandsConfigsAndSaysWhatIsMissing) {
  Suite suite = load(kScatter);
  EXPECT_THAT(
      suite.notes,
      ElementsAre(
          "the reference script plugin/scatter.py is missing; using the operator's reference",
          HasSubstr("golden file")));
  EXPECT_THAT(failures(suite), AllOf(SizeIs(6), Each("")));
  EXPECT_THAT(suite.cases.at(3).name, testing::StartsWith("sums/axis=-1/shape1="));
  EXPECT_EQ(names_of(suite.cases), names_of(load(kScatter).cases));

  suite.op = {
      std::make_shared<OpSpec>(suite.op.spec()),
      {.cpu = suite.op.implementation().cpu, .input_range = suite.op.implementation().input_range}};
  EXPECT_THAT(failures(suite), Each(HasSubstr("nothing to compare")));
}

TEST_F(SpecSuite, RunsGoldenCases) {
  write("scatter_golden.json", golden_text());
  EXPECT_THAT(failures(load(kScatter)), ElementsAre(""));
  EXPECT_THAT(failures(load(replaced(kScatter, "reduction: add", "reduction: max"))),
              ElementsAre(HasSubstr("output: ")));
  write("scatter_golden.json", replaced(golden_text(), "\"result\"", "\"reslut\""));
  EXPECT_THAT(failures(load(kScatter)), ElementsAre(HasSubstr("did you mean 'result'")));
  write("scatter_golden.json", replaced(golden_text(), "k05V", "****"));
  EXPECT_THAT(error_of([&] { load(kScatter); }), HasSubstr("inputs.base"));
}

TEST_F(SpecSuite, RunsTheReferenceScript) {
  setenv("PATH", PYTHON_FOLDER, 1);
  // A script is read once, and lives as long as its suite.
  const auto with_script = [&](const std::string& script) {
    write("scatter.py", script);
    Suite suite = load(kScatter);
    suite.cases.resize(1);
    return suite;
  };
  EXPECT_THAT(with_script(kScatterScript).notes,
              testing::Contains(HasSubstr("will run the reference script")));
  EXPECT_THAT(failures(with_script(kScatterScript)), ElementsAre(""));
  EXPECT_THAT(failures(with_script(replaced(kScatterScript, "np.add", "np.subtract"))),
              ElementsAre(HasSubstr("output: ")));
  EXPECT_THAT(failures(with_script(replaced(kScatterScript, "\"result\"", "\"other\""))),
              ElementsAre(HasSubstr("nothing to compare")));

  const Suite suite = with_script(replaced(kScatterScript, "== \"add\"", "== \"mul\""));
  EXPECT_THAT(failures(suite), ElementsAre(HasSubstr("AssertionError")));
  // TensorRT's host would skip the case for an error of that kind.
  Trial trial(suite.op, suite.cases[0]);
  const std::vector<TensorView> outputs(1);
  EXPECT_THAT(
      [&] { trial.judge(outputs); },
      testing::Throws<Error>(testing::Property(&Error::kind, testing::Ne(ErrorKind::unavailable))));
}

TEST_F(SpecSuite, FailsWhereTheSpecAndTheOperatorDisagree) {
  EXPECT_THAT(failures(load(replaced(kScatter, "result: {}", "result: {shape: [1000]}"))),
              Each(HasSubstr("should be 1000:")));
  EXPECT_THAT(failures(load(replaced(kScatter, "[0, -1]", "[9]"))),
              AllOf(SizeIs(3), Each(HasSubstr("found no shapes"))));
}

TEST_F(SpecSuite, LimitsExpansion) {
  std::string choices = "0";
  for (int i = 1; i < 100; ++i) choices += fmt::format(", {}", i);
  const std::string spec = replaced(replaced(kScatter, "0, -1", choices), "reduction: add",
                                    fmt::format("reduction: {{one_of: [{}]}}", choices));
  EXPECT_THAT(error_of([&] { load(spec); }), HasSubstr("limit of 10000 cases"));
}

TEST(Signatures, AreLimited) {
  const OpSpec spec = spec_from(
      "{name: A, inputs: {a: {}, b: {}, c: {}, d: {}}, "
      "outputs: {x: {like: b}, y: {like: c}, z: {like: d}}}");
  EXPECT_THAT(error_of([&] { type_signatures(spec); }), HasSubstr("limit of 1024 choices"));
}

TEST(ShapeSearch, SatisfiesMultiplesRangesAndProducts) {
  const OpSpec spec = load_specs("tests/spec/data/Pool_PluginConfig.yaml").at(0);
  const Attributes attributes = {{"window", 96},
                                 {"mix", Attribute(std::vector<double>(80), {20, 4})}};
  for (std::size_t seed = 0; seed < 30; ++seed) {
    const auto shapes =
        search_shapes(spec, spec, attributes, {true, true}, {}, seed % kShapeStyles, Random(seed));
    const Dims image = shapes[0].value_or(Dims());
    ASSERT_EQ(image.size(), 3);
    EXPECT_TRUE(image[0] <= 8 && image[1] % 96 == 0 && image[2] == 20) << to_string(image);
    EXPECT_EQ(shapes[1], Dims{3 * image[0]});
  }
}

TEST(ShapeSearch, SolvesAConvolution) {
  const OpSpec spec = load_specs("tests/spec/data/rules/deformable_convolution.yaml").front();
  const auto pair = [](std::int64_t a, std::int64_t b) { return Attribute(std::vector{a, b}); };
  const Attributes strided = {
      {"stride", pair(2, 3)}, {"dilation", pair(2, 1)}, {"group", 2}, {"deformable_group", 3}};
  int with_windows = 0;
  for (std::size_t seed = 0; seed < 30; ++seed) {
    const Attributes attributes = seed % 2 == 0 ? strided : Attributes();
    InputDescs inputs;
    for (const auto& shape : search_shapes(spec, spec, attributes, std::vector(5, true), {},
                                           seed % kShapeStyles, Random(seed)))
      inputs.emplace_back(TensorDesc(DType::float32, shape.value_or(Dims())));
    EXPECT_NO_THROW(bind_call(spec, inputs, attributes));
    with_windows += inputs[3].value_or(TensorDesc()).shape.back() > 1 ? 1 : 0;
  }
  EXPECT_GT(with_windows, 20);
}

TEST(ShapeSearch, KeepsPinnedExtents) {
  const OpSpec& spec = find_operator("CropAndResizeDynamic").spec();
  const ConfigInput rois{spec.inputs[1].name, {parse_extent("21"), Extent(), parse_extent("4")}};
  const auto shapes = search_shapes(spec, spec, {{"crop_height", 2}, {"crop_width", 2}},
                                    {true, true}, {rois}, 0, Random(1));
  EXPECT_EQ(shapes[0].value_or(Dims{0})[0], 21);
}

TEST(ShapeSearch, FreeExtentsAreOddAndDiffer) {
  const OpSpec& spec = find_operator("CropAndResizeDynamic").spec();
  const Dims maps = search_shapes(spec, spec, {{"crop_height", 2}, {"crop_width", 2}}, {true, true},
                                  {}, 0, Random(1))[0]
                        .value_or(Dims());
  EXPECT_EQ(std::set(maps.begin(), maps.end()).size(), 4);
  EXPECT_EQ(product(maps) % 2, 1);
}

}  // namespace
}  // namespace opwright
