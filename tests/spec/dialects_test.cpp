#include "core/files.hpp"
#include "spec/support.hpp"

namespace opwright {
namespace {

std::string pool_text() { return read_file("tests/spec/data/Pool_PluginConfig.yaml", 1 << 20); }
std::string tpg_text() { return read_file("tests/spec/data/two_operators.tpg.yml", 1 << 20); }

TEST(PluginConfig, EveryKeyHasItsNativeMeaning) {
  EXPECT_THAT(findings_in(pool_text()), IsEmpty());
  EXPECT_EQ(print_specs({spec_from(pool_text())}), print_specs({spec_from(R"yaml(
name: Pool
version: 3
interface: IPluginV3
inputs: {image_in: {shape: [_, _, _]}, gate: {shape: [_]}}
outputs: {pooled: {shape: ["image_in[0]", window, width, 1]}}
combinations: [{image_in: float32, gate: int32}, {image_in: float16, gate: int32}]
attributes:
  window: {type: int32, above: 0}
  width: {type: int32, from_shape: "dim(mix, 1)", optional: true}
  mix: {type: float32, shape: [_, _]}
  margins: {type: int32, shape: [2], optional: true}
  mode: {type: string, values: [mean, peak], optional: true}
require:
  - image_in[0] >= 1
  - image_in[1] > 1
  - image_in[2] >= 1
  - image_in[0] <= 8
  - dim(mix, 0) >= 1
  - dim(mix, 1) >= 1
  - dim(mix, 1) <= 16
  - margins[0] >= 0
  - margins[1] >= 2
  - width % 2 == 0
  - image_in[1] % window == 0
  - image_in[2] == dim(mix, 0)
  - gate[0] == 3 * image_in[0]
tests:
  tolerances:
    default: {absolute: 1e-5, relative: 1e-4}
    float16: {absolute: 0.01, relative: 0.02}
    bfloat16: {absolute: 0.03, relative: 0.04}
  golden_file: plugin/Pool_PluginGoldenIO.json
  configs:
    small:
      types: {image_in: float16, gate: int32, pooled: float32}
      attributes: {window: {one_of: [2, 96]}, mix: {shape: [20, 4]}, margins: [0, 2], mode: peak}
)yaml")}));
}

TEST(PluginConfig, Binds) {
  const OpSpec spec = spec_from(pool_text());
  Attributes attributes = {{"window", 2}, {"mix", Attribute(std::vector<double>(20), {5, 4})}};
  const auto call = [&](DType gate) {
    return bind_call(spec, {TensorDesc(DType::float16, {1, 6, 5}), TensorDesc(gate, {3})},
                     attributes);
  };
  EXPECT_EQ(output_of(call(DType::int32)), f32({1, 2, 4, 1}));
  EXPECT_EQ(call(DType::int32).attributes.at("width"), Attribute(4));
  EXPECT_THAT(error_of([&] { call(DType::int64); }),
              HasSubstr("(float32, int32) or (float16, int32)"));
  attributes["width"] = 6;
  EXPECT_THAT(error_of([&] { call(DType::int32); }), HasSubstr("width == dim(mix, 1)"));
}

TEST(PluginConfig, ASlipIsAWarningAndReadsAsWhatWasMeant) {
  const std::vector<std::array<const char*, 3>> cases = {
      {"gate: 1", "second: 1", "assuming 'gate', by its position"},
      {"margins: {min", "margin: {min", "assuming 'margins'"},
      {"width MULTIPLE_OF 2", "2 * k == width", "assuming that it is any integer"},
      {"{width: 1,", "{margins: 2, width: 1,", "the length of 'margins'"},
      {"\"image_in_0, window_0, width_0, 1\"", "\u201Cimage_in_0, window_0, width_0, 1\u201D",
       "typographic quotes"},
      {"    abs_tol", "    owner: somebody\n    abs_tol", "'owner' is ignored"}};
  for (const auto& [from, to, message] : cases) {
    const std::string text = replaced(pool_text(), from, to);
    EXPECT_THAT(findings_in(text), ElementsAre(AllOf(HasSubstr("warning"), HasSubstr(message))));
    EXPECT_TRUE(spec_from(text) == spec_from(pool_text())) << to;
  }
}

TEST(Dialects, EachMistakeGetsOneFinding) {
  const std::vector<std::array<std::string, 4>> cases = {
      {pool_text(), "min: \"0\"", "min: \"1\"", "assuming that \"=1\" is meant"},
      {pool_text(), "[2, 96]", "[0, 96]", "warning: config 'small' breaks its own spec"},
      {pool_text(), "gate: int32}\n        out", "gate: int32, mask: int32}\n        out",
       "optional last input"},
      {pool_text(), "input_dim_constraints", "input_dim_constriants",
       "error: unknown key 'input_dim_constriants'; did you mean"},
      {pool_text(), "versions", "verions", "did you mean 'versions'"},
      {pool_text(), "== mix_0", "== mx_0", "did you mean 'mix'"},
      {pool_text(), "gate_0", "gate_1", "no axis 1"},
      {pool_text(), "=8,", "=eight,", "cannot read the bound"},
      {tpg_text(), "datatype", "datetype", "did you mean 'datatype'"},
      {tpg_text(), "-1x2\n", "need_user_to_specify\n",
       "warning: 'need_user_to_specify' has not been filled in"},
      {tpg_text(), "-1x2\n", "4*2\n", "cannot read the shape"},
      {tpg_text(), "-1x24", "1x24", "must be -1"},
      {tpg_text(), "float32+int32+int32", "float32+int32", "2 types, but there are 3 tensors"}};
  for (const auto& [text, from, to, message] : cases)
    EXPECT_THAT(findings_in(replaced(text, from, to)), ElementsAre(HasSubstr(message)));
}

TEST(Tpg, EveryKeyHasItsNativeMeaning) {
  EXPECT_THAT(findings_in(tpg_text()), IsEmpty());
  EXPECT_EQ(print_specs(read_specs("", tpg_text()).specs), print_specs(read_specs("", R"(
operators:
  - name: blur
    interface: IPluginV2IOExt
    inputs: {input.1: {shape: [batch, 3, 8]}}
    outputs: {out: {shape: [batch, 24]}}
    combinations: [{input.1: float32, out: float32}, {input.1: "float16:hwc8", out: "int8:chw4"}]
    attributes:
      radius: {type: int16, default: 0}
      weights: {type: float64, shape: [_], default: [0.25, 0.5, 1e-5], doc: "Declared as float64[3]."}
      edge: {type: string, default: "on"}
  - name: pick
    interface: IPluginV2DynamicExt
    inputs: {nothing: {shape: [0, 16]}, row: {shape: [16]}}
    outputs: {picked: {shape: [_, 2]}}
    combinations: [{nothing: float32, row: int32, picked: int32}]
)")
                                                                           .specs));
}

}  // namespace
}  // namespace opwright
