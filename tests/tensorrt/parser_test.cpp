#include "testing/tensorrt/parser.hpp"
#include "tensorrt/support.hpp"

namespace opwright::tensorrt {
namespace {

using Kind = Distortion::Kind;
using testing::FieldsAre;

TEST(TensorRtParser, ItsOwnImporterWinsUnlessANewParserIsAskedForThePlugin) {
  for (const int major : {8, 10})
    EXPECT_EQ(Parser(major).route("Relu", true, false), Route::own_importer);
  EXPECT_EQ(Parser(11).route("Relu", false, false), Route::own_importer);
  EXPECT_EQ(Parser(11).route("Relu", true, false), Route::plugin_if_loaded);
  EXPECT_EQ(Parser(8).route("Relu_opwright", false, false), Route::plugin);
  EXPECT_EQ(Parser(10).route("Mine", true, true), Route::model_function);
}

TEST(TensorRtParser, AFieldHasItsAttributesTypeAndAStringItsTerminator) {
  const std::vector<FieldInfo> advertised = {{"count", FieldType::int64},
                                             {"eps", FieldType::float64},
                                             {"mode", FieldType::character},
                                             {"absent"}};
  const ParsedFields parsed =
      parse_fields(advertised, {{"count", 7}, {"eps", 0.5}, {"mode", "add"}});
  EXPECT_THAT(parsed.fields,
              ElementsAre(FieldsAre("count", FieldType::int32, std::string("\7\0\0\0", 4)),
                          FieldsAre("eps", FieldType::float32, std::string("\0\0\0\x3f", 4)),
                          FieldsAre("mode", FieldType::character, std::string("add\0", 4))));
  EXPECT_THAT(parsed.distortions, ElementsAre());
}

TEST(TensorRtParser, WhatDoesNotArriveWholeIsListed) {
  const Attributes attributes = {{"big", std::int64_t{1} << 31}, {"mask", 1}, {"misspelt", 1}};
  EXPECT_THAT(parse_fields({{"big"}, {"mask"}}, attributes, {{"mask", DType::boolean}}).distortions,
              ElementsAre(FieldsAre("misspelt", Kind::dropped), FieldsAre("big", Kind::narrowed),
                          FieldsAre("mask", Kind::mistyped)));
}

}  // namespace
}  // namespace opwright::tensorrt
