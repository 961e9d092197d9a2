// The language of extents and rules: a small part of Python's expressions.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace opwright {

struct Expr {
  enum class Kind : std::uint8_t {
    literal,
    name,
    index,      ///< operands[0][operands[1]]
    call,       ///< name(operands...)
    all,        ///< all(operands[0] for name in operands[1])
    any,        ///< Likewise.
    sum,        ///< Likewise.
    condition,  ///< operands[0] if operands[1] else operands[2]
    negate,
    logical_not,
    logical_or,
    logical_and,
    equal,
    not_equal,
    less,
    less_equal,
    greater,
    greater_equal,
    add,
    subtract,
    multiply,
    divide,
    modulo,
  };

  bool is_name() const { return kind == Kind::name; }
  bool is_loop() const { return kind == Kind::all || kind == Kind::any || kind == Kind::sum; }
  /// The value of an integer literal.
  std::optional<std::int64_t> integer() const;

  friend bool operator==(const Expr&, const Expr&) = default;

  Kind kind = Kind::literal;
  std::string name;
  std::vector<Expr> operands;
  /// A number here is never negative.
  std::variant<std::int64_t, double, std::string> literal;
};

/// From the loosest binding to the tightest.
enum class Precedence : std::uint8_t {
  condition,
  logical_or,
  logical_and,
  logical_not,
  comparison,
  sum,
  product,
  negation,
  atom,
};

constexpr Precedence tighter_than(Precedence level) {
  return static_cast<Precedence>(static_cast<int>(level) + 1);
}

struct BinaryOperator {
  std::string_view symbol;
  Expr::Kind kind;
  Precedence precedence;
};

std::span<const BinaryOperator> binary_operators();

/// Refuses text that is not an expression, and says why.
Expr parse_expr(std::string_view text);

/// Text that parses back to the same expression.
std::string to_string(const Expr& expr);

bool is_name_character(char c);
bool is_keyword(std::string_view word);
/// `name` as an expression spells it: in backticks unless it is an identifier.
std::string quote_name(std::string_view name);

/// How an expression uses a name.
struct NameUse {
  enum class As : std::uint8_t { value, list, anything };
  std::string name;
  As as;
};

/// The names that `expr` takes from outside, in order.
std::vector<NameUse> names_in(const Expr& expr);

}  // namespace opwright
