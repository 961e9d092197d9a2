#include "expr/evaluate.hpp"
#include "expr/symbols.hpp"
#include "fuzz/target.hpp"

void opwright::fuzz(std::string_view input) {
  const Expr expr = parse_expr(input);
  bool is_same = false;
  succeeds([&] { is_same = parse_expr(to_string(expr)) == expr; });
  require(is_same, "a printed expression reads back the same");
  names_in(expr);

  Symbols symbols;
  const Attribute integers(std::vector<std::int64_t>{1, -2, INT64_MIN});
  const Attribute reals(std::vector<double>{0.5, 1e300});
  const Scope scope{{{"n", Dim(7)},
                     {"m", Dim(INT64_MAX)},
                     {"s", symbols.add("s")},
                     {"x", DimList{2, symbols.add("t"), 0}},
                     {"a", &integers},
                     {"w", &reals},
                     {"f", 1e-5},
                     {"mode", std::string("max")}},
                    &symbols};
  const std::optional<Dim> value = scope.integer(expr);
  if (!value) return;
  scope.describe(*value);
  symbols.are_equivalent(*value, 1);
  scope.assume(scope.condition(expr).value_or(1));
  symbols.values([](std::size_t /*id*/) { return 3; });
}
