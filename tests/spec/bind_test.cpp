#include <cmath>

#include "opwright/operator.hpp"
#include "opwright/size.hpp"
#include "spec/compare.hpp"
#include "spec/support.hpp"
#include "spec/symbolic_call.hpp"

namespace opwright {
namespace {

Call bind_skip(const TensorDesc& x, const TensorDesc& skip, Attributes attributes = {},
               const std::vector<std::string>& outputs = {}) {
  attributes.emplace("groups", 2);
  return find_operator("SkipGroupNorm").bind({x, f32({8}), f32({8}), skip}, attributes, outputs);
}

TensorDesc channels_last(const Dims& shape, std::int64_t pitch = 0) {
  return {DType::float32, shape, channels_last_strides(shape, 1, pitch)};
}

TEST(Bind, FillsDefaultsAndLeavesOutWhatIsOptional) {
  const Call call = bind_skip(f32({2, 3, 5, 8}), f32({2, 8}));
  EXPECT_EQ(
      call.attributes,
      (Attributes{{"groups", 2}, {"epsilon", 1e-5}, {"activation", 0}, {"channels_last", 1}}));
  EXPECT_THAT(call.outputs, ElementsAre(f32({2, 3, 5, 8}), std::nullopt));
  EXPECT_EQ(call.inputs.at(4), std::nullopt);
  EXPECT_EQ(bind_skip(f32({2, 8}), f32({2, 8}), {}, {"S"}).outputs[1], f32({2, 8}));
}

TEST(Bind, TheChannelAxisFollowsAnAttribute) {
  const Attributes first = {{"channels_last", 0}};
  EXPECT_EQ(output_of(bind_skip(f32({2, 8, 3}), f32({2, 1, 1, 8}), first)), f32({2, 8, 3}));
  EXPECT_THAT(error_of([&] {
                bind_skip(f32({2, 3, 8}), f32({2, 8}), first);
              }),
              AllOf(HasSubstr("'gamma'"), HasSubstr("C = 3")));
  EXPECT_THAT(error_of([&] {
                bind_skip(f32({2, 8, 3}), f32({2, 8, 2}), first);
              }),
              HasSubstr("input 'skip'"));
}

TEST(Bind, LikeKeepsThePadding) {
  const Attributes first = {{"channels_last", 0}};
  const TensorDesc padded = channels_last({2, 8, 3, 5}, 16);
  EXPECT_EQ(output_of(bind_skip(padded, padded, first)).strides, (Dims{240, 1, 80, 16}));
  EXPECT_THAT(error_of([&] {
                bind_skip(padded, channels_last({2, 8, 3, 5}), first);
              }),
              HasSubstr("that of 'X'"));
  // This skip has X's shape but not its layout, so it is one value for each sample and channel.
  EXPECT_EQ(bind_skip(channels_last({2, 8}, 16), f32({2, 8}), first).inputs[3], f32({2, 8}));
}

TEST(Bind, OutputsShareTheFormatOfTheInputs) {
  const auto crops = [](const TensorDesc& maps) {
    return output_of(find_operator("CropAndResizeDynamic")
                         .bind({maps, f32({1, 7, 4})}, {{"crop_height", 2}, {"crop_width", 3}}));
  };
  EXPECT_EQ(crops(f32({1, 5, 4, 4})), f32({1, 7, 5, 2, 3}));
  EXPECT_EQ(crops(channels_last({1, 5, 4, 4})).strides, (Dims{210, 30, 1, 15, 5}));
  EXPECT_EQ(crops(channels_last({1, 5, 4, 4}, 8)).strides, (Dims{336, 48, 1, 24, 8}));
  EXPECT_EQ(crops(channels_last({1, 1, 4, 4})), f32({1, 7, 1, 2, 3}));
  EXPECT_THAT(error_of([&] {
                crops({DType::float32, {1, 5, 4, 4}, {80, 16, 1, 4}});
              }),
              HasSubstr("linear or channels_last"));
}

TEST(Bind, InputsShareTheFirstFormatThatFitsThemAll) {
  const OpSpec spec = spec_from(R"(
name: Pair
inputs:
  a: &either {shape: [_, _, _], formats: [linear, channels_last]}
  b: *either
outputs: {y: {like: a}})");
  EXPECT_EQ(output_of(bind_call(spec, {f32({2, 3, 1}), channels_last({2, 3, 4})}, {})).strides,
            (Dims{3, 1, 3}));
  EXPECT_THAT(error_of([&] {
                bind_call(spec, {f32({2, 3, 4}), channels_last({2, 3, 4})}, {});
              }),
              HasSubstr("same memory format"));
}

TEST(Bind, RefusalsNameTheCause) {
  const std::vector<std::pair<Attributes, const char*>> cases = {
      {{{"groups", 3}},
       "SkipGroupNorm: the rule C % groups == 0 is broken, where C = 8, groups = 3"},
      {{{"groups", 0}}, "'groups' must be at least 1, but is 0"},
      {{{"groups", 1.5}}, "must be an integer"},
      {{{"groups", std::int64_t{1} << 32}}, "range of int32"},
      {{{"epsilon", "nan"}}, "'epsilon' must be at least 0"},
      {{{"epsilon", 1e300}}, "range of float32"},
      {{{"activation", 2}}, "one of 0, 1"},
      {{{"eps", 1}}, "did you mean 'epsilon'"}};
  for (const auto& refused : cases)
    EXPECT_THAT(error_of([&] {
                  bind_skip(f32({2, 8}), f32({2, 8}), refused.first);
                }),
                HasSubstr(refused.second));
  EXPECT_THAT(error_of([] {
                bind_skip(f32({2, 8}), {DType::float16, {2, 8}});
              }),
              HasSubstr("the type of 'X'"));
  EXPECT_THAT(error_of([] {
                bind_skip({DType::float32, {2, 8}, {-8, 1}}, f32({2, 8}));
              }),
              HasSubstr("negative stride"));
  EXPECT_THAT(error_of([] { bind_skip(f32({-2, 8}), f32({2, 8})); }), HasSubstr("negative extent"));
  EXPECT_THAT(error_of([] {
                find_operator("SkipGroupNorm").bind({f32({2, 8})}, {{"groups", 1}});
              }),
              HasSubstr("'skip' is required"));
  EXPECT_THAT(error_of([] { find_operator("groupnorm"); }), HasSubstr("did you mean 'GroupNorm'"));
}

TEST(Bind, ConvertsAttributesFromText) {
  const Attributes typed =
      bind_skip(f32({2, 8}), f32({2, 8}),
                {{"groups", " 4"}, {"activation", "True"}, {"epsilon", "1E-3"}})
          .attributes;
  EXPECT_EQ(typed, (Attributes{
                       {"groups", 4}, {"epsilon", 1e-3}, {"activation", 1}, {"channels_last", 1}}));
}

TEST(Bind, AFloat32MeetsTheBoundOrTheRuleThatItWasWrittenAs) {
  const OpSpec spec = spec_from(R"yaml(
name: A
attributes:
  a: {type: float32, min: 1e-5, max: 0.1, optional: true}
  b: {type: float32, shape: [_], optional: true}
  c: {type: float16, values: [0.1], optional: true}
  d: {type: float64, below: 1, optional: true}
require: ["all(x >= 1e-5 and x <= 0.1 for x in b)", d < 1])yaml");
  const auto outcome = [&](const char* name, const Attribute& value) {
    return error_of([&] { bind_call(spec, {}, {{name, value}}); });
  };
  for (const char* name : {"a", "b"}) {
    EXPECT_EQ(outcome(name, 1e-5F), "no error");
    EXPECT_EQ(outcome(name, 0.1F), "no error");
    EXPECT_THAT(outcome(name, std::nextafter(0.1F, 1.0F)), HasSubstr("0.1"));
  }
  EXPECT_EQ(outcome("c", 0.1F), "no error");
  EXPECT_EQ(outcome("d", 1 - 1e-12), "no error");
}

TEST(Bind, ScatterIndicesMayBeExpandedAndLongAlongTheAxis) {
  const auto scatter = [](int axis) {
    return find_operator("ScatterElements")
        .bind({f32({3, 4}), TensorDesc(DType::int64, {9, 4}, {1, 0}), f32({9, 4})},
              {{"axis", axis}});
  };
  EXPECT_EQ(scatter(-2).inputs[1], TensorDesc(DType::int64, {9, 4}, {1, 0}));
  EXPECT_THAT(error_of([&] { scatter(1); }), HasSubstr("indices = [9, 4]"));
  EXPECT_THAT(error_of([&] { scatter(2); }), HasSubstr("axis < rank(data)"));
}

TEST(Bind, InfersSymbolicShapes) {
  const OpSpec spec = spec_from(R"(
name: Conv
inputs: {x: {shape: [N, H]}}
outputs: {y: {shape: [N, "(H - kernel[0]) / 2 + 1", _]}}
attributes: {kernel: {type: int32, shape: [1]}}
require: [H >= 3])");
  Symbols symbols;
  const Attributes attributes = {{"kernel", std::vector<std::int64_t>{3}}};
  const auto inferred =
      infer_shapes(spec, symbolic_inputs(spec, spec, 0, symbols), scope_of(attributes, &symbols));
  const OutputExtents extents = inferred.outputs[0].extents.value_or(OutputExtents());
  ASSERT_EQ(extents.size(), 3);
  EXPECT_EQ(symbols.describe(extents[1].value_or(0)), "((x[1] - 3) / 2) + 1");
  EXPECT_EQ(extents[2], std::nullopt);
  EXPECT_EQ(symbols.assumptions().size(), 1);
  EXPECT_THAT(error_of([&] {
                bind_call(spec, {f32({1, 9})}, attributes);
              }),
              HasSubstr("no rule for the shape of output 'y'"));
}

TEST(Bind, AShapeFunctionAddsToTheSpecButCannotContradictIt) {
  const auto bind = [](const std::string& shape, std::int64_t trim) {
    OpSpec spec = spec_from(
        "{name: Trim, inputs: {x: {}}, attributes: {trim: {type: int32}}, outputs: {y: {shape: " +
        shape + "}}}");
    spec.shape_function = std::make_shared<ShapeFunction>([](ShapeCall& call) {
      const Sizes& x = call.inputs[0];
      call.outputs[0] = {max(x[0], 3), ceil_div(x[1], 2) - call.attributes["trim"].as_int()};
    });
    return bind_call(spec, {f32({2, 9})}, {{"trim", trim}});
  };
  EXPECT_EQ(output_of(bind("[3, _]", 1)).shape, Dims({3, 4}));
  EXPECT_EQ(output_of(bind("[...]", 1)).shape, Dims({3, 4}));
  EXPECT_THAT(error_of([&] { bind("[2, _]", 1); }), HasSubstr("is 3, but the spec says 2"));
  EXPECT_THAT(error_of([&] { bind("[_]", 1); }), HasSubstr("rank 2, but the spec says 1"));
  EXPECT_THAT(error_of([&] { bind("[_, _]", 6); }), HasSubstr("is -1, which is negative"));
}

TEST(Compare, FindsSwappedExtentsAndAcceptsEqualOnes) {
  const auto findings = [](const std::string& extents) {
    SpecFile file = read_specs("spec.yaml", R"(name: CropAndResizeDynamic
inputs: {maps: {shape: [_, C, _, _]}, boxes: {shape: [N, B, 4]}}
attributes: {crop_height: {type: int32}, crop_width: {type: int32}}
outputs: {crops: {shape: [N, B, C, )" + extents +
                                                "]}}");
    compare_with_builtin(file.specs.at(0), find_operator("CropAndResizeDynamic").spec(),
                         file.diagnostics);
    return findings_in(file.diagnostics);
  };
  EXPECT_THAT(findings("crop_height, 2 * crop_width - crop_width"), IsEmpty());
  EXPECT_THAT(
      findings("crop_width, crop_height"),
      ElementsAre(HasSubstr("4:11: warning: output 'crops' puts crop_width before crop_height")));
  EXPECT_THAT(findings("crop_height"), ElementsAre(HasSubstr("another shape")));
}

}  // namespace
}  // namespace opwright
