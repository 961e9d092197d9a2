#include <array>

#include "hosts/tensorrt/layer/serialization.hpp"
#include "tensorrt/support.hpp"

namespace opwright::tensorrt {
namespace {

using Ints = std::vector<std::int64_t>;
using Floats = std::vector<double>;

const OpSpec& spec() {
  static const OpSpec parsed = spec_from(R"(
name: Every
inputs: {x: {type: float32}, extra: {optional: true}}
outputs: {y: {like: x, in_place: x}, second: {like: x, optional: true}}
attributes:
  count: {type: int32, min: 1, default: 1}
  big: {type: int64, default: 1099511627777}
  eps: {type: float32, default: 1e-5}
  mode: {type: string, default: add}
  pads: {type: int16, shape: [_], default: []}
  weights: {type: float16, shape: [K, M], optional: true}
)");
  return parsed;
}

Attribute attribute_from(const FieldView& field) {
  return settings_from(spec(), {&field, 1}).attributes.at(std::string(field.name));
}

TEST(TensorRtFields, AStringMayCountItsTerminatorOrNot) {
  const std::array<char, 4> unterminated = {'m', 'a', 'x', '!'};
  EXPECT_EQ(attribute_from({"mode", FieldType::character, unterminated.data(), 3}), "max");
  EXPECT_EQ(attribute_from({"mode", FieldType::character, "max", 4}), "max");
  EXPECT_EQ(attribute_from({"mode", FieldType::character, "max", -1}), "max");
  EXPECT_EQ(attribute_from({"mode", FieldType::unknown, "max", 3}), "max");
}

TEST(TensorRtFields, AnyTypeOfNumberDoesAndNeedsNoAlignment) {
  const std::array<unsigned char, 9> seven = {0xFF, 7};
  for (const FieldType type :
       {FieldType::int8, FieldType::int16, FieldType::int32, FieldType::int64})
    EXPECT_EQ(attribute_from({"count", type, &seven[1], 1}), 7);
  const std::uint16_t half = 0x3800;
  EXPECT_EQ(attribute_from({"eps", FieldType::float16, &half, 1}), 0.5);
  EXPECT_EQ(attribute_from({"eps", FieldType::int32, &seven[1], 0}), 7.0);
}

TEST(TensorRtFields, OneWithNoDataTakesTheDefault) {
  EXPECT_EQ(attribute_from({"count", FieldType::int32, nullptr, 1}), 1);
  EXPECT_EQ(attribute_from({"mode", FieldType::character, nullptr, 0}), "add");
}

TEST(TensorRtFields, RefusalsNameTheField) {
  const auto refusal = [](const Attributes& given) {
    return error_of([&] { settings_of(spec(), given); });
  };
  EXPECT_THAT(refusal({{"cuont", 2}}), HasSubstr("no field 'cuont'; did you mean 'count'?"));
  EXPECT_THAT(refusal({{"count", 0}}), HasSubstr("'count' must be at least 1"));
  EXPECT_THAT(refusal({{"count", 1.5}}), HasSubstr("'count' must be an integer"));
  EXPECT_THAT(refusal({{"count", Ints{1, 2}}}), HasSubstr("'count' takes one value"));
  EXPECT_THAT(refusal({{"num_outputs", 3}}), HasSubstr("'num_outputs' must be at most 2"));
  EXPECT_THAT(refusal({{"weights", Floats{1, 2, 3}}, {"weights_shape", Ints{2, 2}}}),
              HasSubstr("4 values that 'weights_shape' says"));
  EXPECT_EQ(refusal({{"plugin_version", "1"}}), "no error");
  const int one = 1;
  EXPECT_THAT(error_of([&] {
                attribute_from({"count", FieldType::unknown, &one, 1});
              }),
              HasSubstr("'count' must say what type"));
  EXPECT_THAT(error_of([&] {
                attribute_from({"pads", FieldType::int32, &one, -1});
              }),
              HasSubstr("'pads' has the length -1"));
}

TEST(TensorRtFields, ExtrasAreOfferedOnlyWhereTheSpecNeedsThem) {
  EXPECT_THAT(names_of(accepted_fields(spec())),
              ElementsAre("count", "big", "eps", "mode", "pads", "weights", "num_outputs",
                          "in_place", "weights_shape"));
  EXPECT_THAT(names_of(accepted_fields(find_operator("CropAndResizeDynamic").spec())),
              ElementsAre("crop_height", "crop_width"));
  EXPECT_THAT(settings_of(spec(), {}).outputs, ElementsAre(0));
  EXPECT_THAT(settings_of(spec(), {{"num_outputs", 2}}).outputs, ElementsAre(0, 1));
}

Settings unusual_settings() {
  Settings settings = settings_of(spec(), {{"mode", std::string("a\0b", 3)},
                                           {"weights", Floats{1, 2, 3, 4, 5, 6.5}},
                                           {"weights_shape", Ints{2, 3}},
                                           {"num_outputs", 2},
                                           {"in_place", 1}});
  settings.input_count = 2;
  return settings;
}

TEST(TensorRtSerialization, LosesNothing) {
  EXPECT_EQ(unusual_settings().attributes.at("weights").shape(), Dims({2, 3}));
  for (const Settings& settings : {unusual_settings(), settings_of(spec(), {{"mode", ""}})})
    EXPECT_TRUE(load_settings(spec(), save_settings(spec(), settings)) == settings);
}

TEST(TensorRtSerialization, KeepsItsFormat) {
  using namespace std::string_literals;
  EXPECT_EQ(serialize({make_field("n", 7)}),
            "opwright\1\0\0\0\1\0\0\0\1\0\0\0n\10\0\0\0\4\0\0\0\7\0\0\0"s);
}

TEST(TensorRtSerialization, RefusesWhatItDidNotWrite) {
  const std::string saved = save_settings(spec(), unusual_settings());
  const auto refusal = [](const std::string& bytes) {
    return error_of([&] { load_settings(spec(), bytes); });
  };
  EXPECT_THAT(refusal("NVIDIA's"), HasSubstr("built with another plugin of this name"));
  EXPECT_THAT(refusal(replaced(saved, "\1", "\2")), HasSubstr("in format 2"));
  EXPECT_THAT(refusal(saved + "!"), HasSubstr("damaged"));
  for (std::size_t size = 0; size < saved.size(); ++size) {
    EXPECT_NE(refusal(saved.substr(0, size)), "no error") << size;
    std::string flipped = saved;
    flipped[size] = static_cast<char>(~flipped[size]);
    EXPECT_NO_THROW(refusal(flipped)) << size;
  }
}

}  // namespace
}  // namespace opwright::tensorrt
