#include "formats/case_file.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>

#include "opwright/error.hpp"
#include "opwright/sdk/elements.hpp"

namespace opwright {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string file_with(std::string_view tensor) {
  return fmt::format(
      R"({{"fixtureArrays": {{"a": [4, 5]}}, "cases": [{{"name": "n", "inputs": {{"X": {{{}}}}}}}]}})",
      tensor);
}

template <typename T = double>
std::vector<T> values_of(std::string_view tensor) {
  const Tensor made = parse_case_file(file_with(tensor), "f").cases.at(0).inputs.at(0).data();
  std::vector<T> values(made.element_count());
  read_elements(made, 0, values);
  return values;
}

std::string complaint_about(const std::string& text) {
  try {
    parse_case_file(text, "f.json");
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::unreadable);
    return error.what();
  }
  return "none";
}

TEST(CaseFile, ValuesAreRoundedToTheType) {
  EXPECT_THAT(values_of(R"("dtype": "float16", "shape": [5],
                           "data": {"kind": "values", "values": [2049, "1e-1", "inf", "-inf", "nan"]})"),
              ElementsAre(2048, 0.0999755859375, HUGE_VAL, -HUGE_VAL, testing::IsNan()));
}

TEST(CaseFile, LargeIntegersAreExact) {
  EXPECT_THAT(values_of<std::int64_t>(R"("dtype": "int64", "shape": [3], "data": {"kind": "values",
                  "values": [9007199254740993, -9223372036854775808, "9223372036854775807"]})"),
              ElementsAre(9007199254740993, INT64_MIN, INT64_MAX));
}

TEST(CaseFile, ACycleMayComeFromAFixture) {
  EXPECT_THAT(values_of(R"("dtype": "int32", "shape": [3],
                           "data": {"kind": "cycle", "values": {"$ref": "#/fixtureArrays/a"}})"),
              ElementsAre(4, 5, 4));
}

TEST(CaseFile, WordsMayBeInAnyLetterCase) {
  EXPECT_THAT(values_of(R"("dtype": "INT32", "shape": [1], "format": "Linear",
                           "data": {"kind": "Values", "values": [4]})"),
              ElementsAre(4));
}

TEST(CaseFile, TheWaveIsAsDocumented) {
  EXPECT_THAT(values_of(R"("dtype": "float32", "shape": [2], "data": {"kind": "fillFloat32",
                           "sinStep": 1, "cosStep": 2, "scale": 2, "offset": 10})"),
              ElementsAre(11, testing::DoubleNear(11.266795, 1e-6)));
}

TEST(CaseFile, ReadsWhatEditorsAdd) {
  const CaseFile file = parse_case_file(
      "\xEF\xBB\xBF{\"op\": \"A\", // why\r\n\"cases\": [{\"name\": \"n\", \"inputs\": {},\r\n"
      R"("attrs": {"a": true, "b": [1, 2], "c": 1e-5}, "tunables": {"T": 64}, "error": "e"}]})",
      "f");
  EXPECT_EQ(file.op, "A");
  const Case& test = file.cases.at(0);
  EXPECT_EQ(test.attributes,
            (Attributes{{"a", 1}, {"b", std::vector<std::int64_t>{1, 2}}, {"c", 1e-5}}));
  EXPECT_EQ(test.tunables, (Tunables{{"T", 64}}));
  EXPECT_EQ(test.error, "e");
}

TEST(CaseFile, AWrongTensorIsRefusedWithItsPlace) {
  const std::pair<const char*, const char*> slips[] = {
      {R"("dtype": "int32", "shap": [1])", "X: there is no key 'shap'; did you mean 'shape'?"},
      {R"("dtype": "flaot32", "shape": [1])", "X.dtype: there is no type 'flaot32'"},
      {R"("dtype": "int32")", "X: 'shape' is missing"},
      {R"("dtype": "int32", "shape": [-1])", "X.shape: an extent cannot be negative"},
      {R"("dtype": "int32", "shape": [1e9, 1e9, 1e9])", "X.shape: the shape is larger than"},
      {R"("dtype": "int32", "shape": [1], "data": {"kind": "random"})",
       "X.data: there is no kind 'random'"},
      {R"("dtype": "int32", "shape": [2], "data": {"kind": "values", "values": [1]})",
       "X.data.values: 1 values do not fill the shape 2"},
      {R"("dtype": "int32", "shape": [2], "data": {"kind": "cycle", "values": []})",
       "X.data.values: 0 values"},
      {R"("dtype": "int32", "shape": [2], "data": {"kind": "cycle", "values": [1, 0.5]})",
       "X.data.values[1]: expected a 64-bit integer, but got 0.5"},
      {R"("dtype": "int32", "shape": [1], "data": {"kind": "cycle", "values": [2147483648]})",
       "X.data.values: 2147483648 does not fit in int32"},
      {R"("dtype": "int32", "shape": [1], "data": {"kind": "cycle", "values": {"$ref": "#/b"}})",
       "X.data.values: '#/b' names nothing"},
  };
  for (const auto& [tensor, message] : slips) {
    EXPECT_THAT(complaint_about(file_with(tensor)),
                HasSubstr(fmt::format("f.json: cases[0].inputs.{}", message)));
  }
}

TEST(CaseFile, AWrongFileIsRefusedWithTheCause) {
  EXPECT_THAT(complaint_about("{\n\"cases\": [,]}"), HasSubstr("line 2, column 11"));
  EXPECT_THAT(complaint_about("[1, NaN]"), HasSubstr("in quotes"));
  EXPECT_THAT(complaint_about("[-Infinity]"), HasSubstr("in quotes"));
  EXPECT_THAT(complaint_about("\xFF\xFE{"), HasSubstr("not UTF-16"));
  EXPECT_THAT(complaint_about("[]"), HasSubstr("expected an object, but got a list"));
  EXPECT_THAT(complaint_about(R"({"cases": [], "cases": []})"), HasSubstr("stands twice"));
  EXPECT_THAT(complaint_about(std::string(100000, '[')), HasSubstr("nested more than"));
  EXPECT_THAT(
      complaint_about(R"({"cases": [{"name": "a", "inputs": {}}, {"name": "a", "inputs": {}}]})"),
      HasSubstr("cases[1]: an earlier case is named 'a' too"));
}

}  // namespace
}  // namespace opwright
