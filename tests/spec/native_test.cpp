#include "spec/support.hpp"

namespace opwright {
namespace {

constexpr const char* kScale = R"(name: Scale
types: {T: [float32, float16]}
inputs:
  x: {type: T, shape: [N, C]}
outputs:
  y: {like: x}
attributes:
  factor: {type: float32, above: 0, default: 1e-5}
require: [C > 0]
)";

TEST(Native, ReportsEveryProblemAtOnceWithItsPlace) {
  EXPECT_THAT(findings_in(R"(name: Broken
inputs:
  x: {type: flaot32, shpe: [N, C]}
  x: {}
outputs:
  y: {shape: [N, Cc, N +]}
attributes:
  k: {type: int32, min: 2, default: 1}
require: [x > 0])"),
              ElementsAre("3:13: error: unknown type 'flaot32'; did you mean 'float32'?",
                          "3:22: error: unknown key 'shpe'; did you mean 'shape'?",
                          "4:3: error: duplicate key 'x'",
                          "6:18: error: 'Cc' is not defined at this point; did you mean 'C'?",
                          HasSubstr("6:22: error: cannot read 'N +'"),
                          HasSubstr("8:3: error: the default does not fit"),
                          HasSubstr("9:11: error: 'x' stands for several values")));
}

TEST(Native, QuotesTheSourceLine) {
  const SpecFile file =
      read_specs("a.yaml", "\xEF\xBB\xBFname: A\r\ninputs: {é: {tpye: int8}}\r\n");
  EXPECT_EQ(to_string(file.diagnostics.sorted().at(0)),
            "a.yaml:2:15: error: unknown key 'tpye'; did you mean 'type'?\n"
            "    2 | inputs: {é: {tpye: int8}}\n"
            "      |              ^");
}

TEST(Native, FindsMistakesOfMeaning) {
  const std::vector<std::array<const char*, 3>> cases = {
      {"like: x", "like: z", "not an input"},
      {"shape: [N, C]", "like: x", "earlier input"},
      {"[N, C]", "[...a, C, ...b]", "ambiguous"},
      {"[N, C]", "[2 * C, C]", "not defined at this point"},
      {"[N, C]", "[-1, C]", "write _"},
      {"[N, C]", "[factor, C]", "needs one integer"},
      {"[N, C]", "[C], formats: [channels_last]", "no channel axis"},
      {"like: x", "like: x, shape: [N]", "beside 'like'"},
      {"like: x", "shape: [max(N, C)]", "needs quotes"},
      {"like: x", "shape: [x[0]]", "in quotes"},
      {"  y:", "  x:", "two tensors"},
      {"above: 0", "above: 0, below: 0", "no value is within"},
      {"name:", "opwright: 2\nname:", "reads revision 1"},
      {"require: [C > 0]", "combinations: [{z: int8}]", "no tensor 'z'"}};
  for (const auto& [from, to, message] : cases) {
    EXPECT_THAT(findings_in(replaced(kScale, from, to)),
                testing::Contains(AllOf(HasSubstr("error"), HasSubstr(message))))
        << to;
  }
}

TEST(Native, ReadsFilesAsPeopleTypeThem) {
  const OpSpec clean = spec_from(kScale);
  const std::vector<std::pair<const char*, const char*>> cases = {
      {"name", "\xEF\xBB\xBF# A comment\r\n---\r\nname"},
      {"1e-5", "'0.00001'"},
      {"[float32", "[Float32"},
      {"[C > 0]", "C>0"},
      {"{type: T, ", "{<<: &common {type: T}, "}};
  for (const auto& [from, to] : cases)
    EXPECT_TRUE(spec_from(replaced(kScale, from, to)) == clean) << to;
}

TEST(Native, ATensorThatOverridesAMergedOneKeepsItsPlace) {
  const OpSpec spec = spec_from("{name: A, inputs: {<<: {a: {}, b: {}}, c: {}, a: {type: int8}}}");
  EXPECT_THAT(names_of(spec.inputs), ElementsAre("a", "b", "c"));
  EXPECT_THAT(spec.inputs[0].dtypes, ElementsAre(DType::int8));
}

TEST(Native, TextMustBeUnicode) {
  EXPECT_EQ(spec_from("{name: A, doc: 5 \u00B5s} # 5 \xB5s").doc, "5 \u00B5s");
  EXPECT_THAT(findings_in("{name: A, doc: 5 \xB5s}"), ElementsAre(HasSubstr("as UTF-8")));
}

TEST(Native, RefusesWhatWouldNeverEnd) {
  std::string aliases = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 30; ++i) aliases += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  EXPECT_THAT(findings_in(aliases), ElementsAre(HasSubstr("aliases expanded")));
  EXPECT_THAT(findings_in(std::string(10000, '[')), ElementsAre(HasSubstr("nested deeper")));
  EXPECT_THAT(findings_in("a: &a [*a]"), ElementsAre(HasSubstr("what holds it")));
  EXPECT_THAT(findings_in(","), ElementsAre(HasSubstr("unexpected character")));
  std::string strays = "name: A\n";
  for (int i = 0; i < 900; ++i) strays += fmt::format("stray{}: 1\n", i);
  EXPECT_THAT(findings_in(strays), testing::Contains(HasSubstr("limit of 500 errors")));
  EXPECT_THAT(findings_in("# nothing"), ElementsAre(HasSubstr("no operator")));
  EXPECT_THAT(error_of([] { read_spec_file("/dev/zero"); }), HasSubstr("larger than the limit"));
}

TEST(Native, SelectsAnOperatorAndItsNewestVersion) {
  const auto specs =
      read_specs("", "operators: [{name: A, version: 10}, {name: A, version: 9}, {name: B}]").specs;
  EXPECT_EQ(select_spec(specs, "A", "").version, "10");
  EXPECT_EQ(select_spec(specs, "A", "9").version, "9");
  EXPECT_THAT(error_of([&] { select_spec(specs, "", ""); }), HasSubstr("one of A, B"));
  EXPECT_THAT(findings_in("name: A\n---\nname: A"), ElementsAre(HasSubstr("described twice")));
}

}  // namespace
}  // namespace opwright
