// Variadic inputs, shape inputs, sizes, chosen types and lists of strings.

#include "opwright/plan_cache.hpp"
#include "spec/support.hpp"

namespace opwright {
namespace {

constexpr const char* kJoin = R"yaml(
name: Join
types: {T: [float32, uint16, float8_e4m3fn]}
inputs:
  first: {type: int32}
  parts: {type: T, shape: [N, _], variadic: true}
outputs:
  y: {type: T, shape: [N, "sum(part[1] for part in parts)", len(parts), "parts[-1][1]"]}
  z: {like: parts}
)yaml";

constexpr const char* kSelect = R"(
name: Select
kernel: shared
inputs: {x: {type: float32, shape: [...batch, N], as: input}}
shape_inputs: {k: {type: int64, shape: [2], min: 1}}
outputs:
  kept: {type: [float32, float16], type_from: to, shape: [...batch, count, "k[1]"]}
  count: {type: int64, shape: [], at_most: 2 * N}
attributes:
  to: {type: int32, default: 1}
  steps: {type: string, shape: [_], values: [a, "b, c"], default: ["b, c", a]}
require: ["k[0] <= N", "steps[-1] == 'a'"]
)";

TEST(Roles, EveryPartOfAVariadicInputIsChecked) {
  const OpSpec spec = spec_from(kJoin);
  const TensorDesc first(DType::int32, {1});
  const Call call = bind_call(spec, {first, f32({2, 3}), f32({2, 0}), f32({2, 5})}, {});
  EXPECT_EQ(output_of(call).shape, (Dims{2, 8, 3, 5}));
  EXPECT_EQ(output_of(call, 1).shape, (Dims{2, 3}));
  const auto error = [&](const InputDescs& inputs) {
    return error_of([&] { bind_call(spec, inputs, {}); });
  };
  EXPECT_THAT(error({first}), HasSubstr("'parts.0' is required"));
  EXPECT_THAT(error({first, f32({2, 3}), f32({4, 3})}),
              HasSubstr("'parts.1' has the shape [4, 3]"));
  EXPECT_THAT(error({first, f32({2, 3}), TensorDesc(DType::uint16, {2, 3})}),
              HasSubstr("must have the type of 'parts.0'"));
}

TEST(Roles, ASizedOutputIsBoundAtItsBoundAndTrimmedAfterARun) {
  const Call call = bind_call(spec_from(kSelect), {f32({3, 4, 5})}, {{"k", "5,7"}, {"to", 10}});
  EXPECT_EQ(output_of(call), TensorDesc(DType::float16, {3, 4, 10, 7}));
  std::int64_t count = 6;
  const std::array<TensorView, 2> outputs = {{{nullptr, output_of(call)}, {&count, Dims()}}};
  EXPECT_EQ(TensorDesc(trim_outputs(call, outputs)[0]), TensorDesc(DType::float16, {3, 4, 6, 7}));
  count = 11;
  EXPECT_THAT(error_of([&] { trim_outputs(call, outputs); }), HasSubstr("its bound is 10"));
}

TEST(Roles, ValuesAreChecked) {
  const auto error = [](const Attributes& given) {
    return error_of([&] { bind_call(spec_from(kSelect), {f32({5})}, given); });
  };
  EXPECT_THAT(error({{"k", "6,1"}}), HasSubstr("k[0] <= N is broken"));
  EXPECT_THAT(error({{"k", "1,0"}}), HasSubstr("at least 1"));
  EXPECT_THAT(error({{"k", "1"}}), HasSubstr("needs [2]"));
  EXPECT_THAT(error({{"k", "1,1"}, {"to", 7}}), HasSubstr("1 (float32) or 10 (float16), but is 7"));
  EXPECT_THAT(error({{"k", "1,1"}, {"steps", "d,a"}}), HasSubstr("holds 'd'"));
}

// TensorRT shows a run neither the values of a shape input nor a size.
TEST(Roles, AHostsOwnOutputsAreHeldToTheSpec) {
  const OpSpec spec = spec_from(kSelect);
  const auto bind = [&](const Dims& kept) {
    return bind_host_call(spec,
                          {{f32({3, 5})}, {f32(kept), TensorDesc(DType::int64, {})}, {{"to", 1}}});
  };
  EXPECT_EQ(output_of(bind({3, -1, 7})), f32({3, 10, 7}));
  EXPECT_THAT(error_of([&] { bind({4, -1, 7}); }), HasSubstr("needs 3x10x?"));
}

TEST(Roles, ASpecIsPrintedWhole) {
  for (const char* text : {kJoin, kSelect})
    EXPECT_EQ(spec_from(print_specs({spec_from(text)})), spec_from(text));
}

TEST(Roles, AMisuseIsFoundByCheck) {
  const std::tuple<const char*, const char*, const char*, const char*> slips[] = {
      {kJoin, "{type: int32}", "{type: int32, variadic: true}", "must be the last input"},
      {kJoin, "{type: int32}", "{type: int32, optional: true}", "no input can be optional"},
      {kSelect, "shape: [2], min", "shape: [_], min", "from [1] to [8]"},
      {kSelect, "k: {type: int64", "k: {type: float32", "int32 or int64"},
      {kSelect, "count, \"k", "count + 1, \"k", "only as a whole extent"},
      {kSelect, "shape: [], at_most", "shape: [1], at_most", "the shape []"},
      {kSelect, "2 * N", "count", "'count' is not defined"},
      {kSelect, "type_from: to", "type_from: too", "did you mean 'to'"},
      {kSelect, "attributes:", "attributes:\n  n: {type: int32, from_shape: 'k[0]'}",
       "cannot come from a shape input"},
      {kSelect, "kernel: shared", "interface: IPluginV2DynamicExt", "use IPluginV3"},
      {kJoin, "types:", "batch: M\ntypes:", "no input's extent"},
      {kJoin, "z: {like: parts}", "z: {like: first}\nbatch: N", "'z' must have the batch"},
      {kJoin, "z: {like: parts}", "z: {type: T, shape: [2 * N]}\nbatch: N",
       "'z' must have the batch"},
      {kJoin, "z: {like: parts}", "z: {type: T, shape: [N, N]}\nbatch: N",
       "'z' must have the batch"},
      {kSelect, "kernel: shared", "batch: N", "'x' must have the batch"},
  };
  for (const auto& [text, from, to, message] : slips)
    EXPECT_THAT(findings_in(replaced(text, from, to)), testing::Contains(HasSubstr(message))) << to;
}

TEST(Roles, AnExtentThatLooksLikeAValueIsWarnedOf) {
  EXPECT_THAT(
      findings_in(
          R"({name: A, inputs: {size: {type: int64, shape: [2]}}, outputs: {y: {shape: ["size[0]"]}}})"),
      ElementsAre(AllOf(HasSubstr("warning"), HasSubstr("list it under 'shape_inputs'"))));
}

}  // namespace
}  // namespace opwright
