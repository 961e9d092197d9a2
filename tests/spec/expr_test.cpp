#include "expr/evaluate.hpp"
#include "expr/symbols.hpp"
#include "spec/support.hpp"

namespace opwright {
namespace {

Scope example_scope() {
  return {
      {{"a", Dim(7)}, {"zero", Dim(0)}, {"x.1", DimList{2, 3, 5}}, {"mode", "add"}, {"eps", 0.5}}};
}

std::int64_t integer_value(std::string_view text) {
  return example_scope().integer(parse_expr(text)).value_or(-999).number();
}

TEST(Expr, ComputesAsPythonDoes) {
  const std::vector<std::pair<const char*, std::int64_t>> cases = {
      {"1 + 2 * 3 - 4", 3},
      {"10 - 4 - 3", 3},
      {"-a / 2", -4},
      {"a // -2", -4},
      {"-1 % 3", 2},
      {"a % -3", -2},
      {"ceil_div(a, 2)", 4},
      {"ceil_div(-a, 2)", -3},
      {"min(a, 2) + max(a, 2)", 9},
      {"`x.1`[-1]", 5},
      {"rank(`x.1`) + prod(`x.1`)", 33},
      {"1 if mode == 'add' else 2", 1},
      {"not a >= 8 and eps < 1", 1},
      {"eps != 5e-1", 0},
      {"all(e > 1 for e in `x.1`)", 1},
      {"any(i == 3 for i in range(3))", 0},
      {"zero == 0 or a / zero > 1", 1},
      {"has(a) + has(missing)", 1}};
  for (const auto& [text, expected] : cases) EXPECT_EQ(integer_value(text), expected) << text;
}

TEST(Expr, RefusesWhatHasNoValue) {
  const std::vector<std::pair<std::string, const char*>> cases = {
      {"a % zero", "divides by zero"},
      {"9223372036854775807 + 1", "overflows"},
      {"(-9223372036854775807 - 1) / -1", "overflows"},
      {"`x.1`[3]", "no element 3"},
      {"eps + 1", "expected an integer"},
      {"all(all(1 for i in range(9999)) for j in range(9999))", "limit"},
      {"len(range(99999999999))", "limit"},
      {fmt::format("all('{:9999}' != mode for i in range(999))", ""), "limit"},
      {"range(99999) + 1", "got a list of 99999"},
      {"a +", "at the end"},
      {"a = 1", "did you mean '=='"},
      {"1 < a < 9", "do not chain"},
      {"mni(1, 2)", "did you mean 'min'"},
      {"min(1)", "2 arguments"},
      {"99999999999999999999", "64 bits"},
      {"2x3", "not a number"},
      {std::string(100000, '('), "limit"}};
  for (const auto& refused : cases)
    EXPECT_THAT(error_of([&] { integer_value(refused.first); }), HasSubstr(refused.second));
}

TEST(Expr, WhatDependsOnAnAbsentNameIsAbsent) {
  const Scope scope = example_scope();
  EXPECT_EQ(scope.condition(parse_expr("missing[0] == a")), std::nullopt);
  EXPECT_EQ(scope.condition(parse_expr("missing > 0 or a == 0")), std::nullopt);
  EXPECT_EQ(scope.condition(parse_expr("missing > 0 and a == 0")), Dim(0));
}

TEST(Expr, TermsAgreeWithNumbers) {
  for (const char* text :
       {"(h + 2 * w - 3) / 2 % 5", "h if h <= w or not w != 4 else ceil_div(h, w)",
        "h % 2 and w % 3", "max(-h, -w)"}) {
    Symbols symbols;
    const Dim h = symbols.add("h");
    const Dim term =
        Scope{{{"h", h}, {"w", symbols.add("w")}}, &symbols}.integer(parse_expr(text)).value_or(0);
    for (std::int64_t i = 0; i < 49; ++i) {
      const Scope numbers{{{"h", Dim(1 + i / 7)}, {"w", Dim(1 + i % 7)}}};
      const auto values =
          symbols.values([&](std::size_t id) { return 1 + (id == h.id() ? i / 7 : i % 7); });
      EXPECT_EQ(value_in(values, term), numbers.integer(parse_expr(text)).value_or(-999).number())
          << text;
    }
  }
}

TEST(Expr, SymbolsLearnFromEqualities) {
  Symbols symbols;
  const Dim a = symbols.add("a");
  const Dim b = symbols.add("b");
  const Dim sum = symbols.apply(DimOp::sum, a, b);
  const Dim twice = symbols.apply(DimOp::product, 2, a);
  EXPECT_FALSE(symbols.are_equivalent(sum, twice));
  symbols.assume(symbols.apply(DimOp::equal, b, a));
  EXPECT_TRUE(symbols.are_equivalent(sum, twice));
}

}  // namespace
}  // namespace opwright
