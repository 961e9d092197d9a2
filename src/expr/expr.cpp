#include "expr/expr.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>

namespace opwright {
namespace {

using Kind = Expr::Kind;

// The printer uses the first spelling of a kind.
constexpr std::array<BinaryOperator, 14> kBinaryOperators = {{
    {"or", Kind::logical_or, Precedence::logical_or},
    {"and", Kind::logical_and, Precedence::logical_and},
    {"==", Kind::equal, Precedence::comparison},
    {"!=", Kind::not_equal, Precedence::comparison},
    {"<", Kind::less, Precedence::comparison},
    {"<=", Kind::less_equal, Precedence::comparison},
    {">", Kind::greater, Precedence::comparison},
    {">=", Kind::greater_equal, Precedence::comparison},
    {"+", Kind::add, Precedence::sum},
    {"-", Kind::subtract, Precedence::sum},
    {"*", Kind::multiply, Precedence::product},
    {"/", Kind::divide, Precedence::product},
    {"//", Kind::divide, Precedence::product},
    {"%", Kind::modulo, Precedence::product},
}};

struct Printed {
  std::string text;
  Precedence precedence = Precedence::atom;
};

std::string literal_text(std::int64_t value) { return fmt::to_string(value); }

std::string literal_text(double value) {
  const std::string text = fmt::to_string(value);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string literal_text(const std::string& value) {
  return fmt::format("{0}{1}{0}", value.find('\'') == std::string::npos ? '\'' : '"', value);
}

Printed print(const Expr& expr) {
  const auto operand = [&](std::size_t i, Precedence least = Precedence::condition) {
    const Printed printed = print(expr.operands[i]);
    return printed.precedence < least ? fmt::format("({})", printed.text) : printed.text;
  };
  switch (expr.kind) {
    case Kind::literal:
      return {std::visit([](const auto& value) { return literal_text(value); }, expr.literal)};
    case Kind::name:
      return {quote_name(expr.name)};
    case Kind::index:
      return {fmt::format("{}[{}]", operand(0), operand(1))};
    case Kind::call: {
      std::vector<std::string> arguments(expr.operands.size());
      for (std::size_t i = 0; i < arguments.size(); ++i) arguments[i] = operand(i);
      return {fmt::format("{}({})", expr.name, fmt::join(arguments, ", "))};
    }
    case Kind::all:
    case Kind::any:
    case Kind::sum:
      return {fmt::format("{}({} for {} in {})",
                          expr.kind == Kind::all   ? "all"
                          : expr.kind == Kind::any ? "any"
                                                   : "sum",
                          operand(0), quote_name(expr.name), operand(1))};
    case Kind::condition:
      return {fmt::format("{} if {} else {}", operand(0, Precedence::logical_or),
                          operand(1, Precedence::logical_or), operand(2)),
              Precedence::condition};
    case Kind::negate:
      return {fmt::format("-{}", operand(0, Precedence::negation)), Precedence::negation};
    case Kind::logical_not:
      return {fmt::format("not {}", operand(0, Precedence::logical_not)), Precedence::logical_not};
    default: {
      const auto [symbol, kind, level] =
          *std::ranges::find(kBinaryOperators, expr.kind, &BinaryOperator::kind);
      const Precedence left = level == Precedence::comparison ? tighter_than(level) : level;
      return {fmt::format("{} {} {}", operand(0, left), symbol, operand(1, tighter_than(level))),
              level};
    }
  }
}

NameUse::As use_of_operand(const Expr& expr, std::size_t operand) {
  using As = NameUse::As;
  if (expr.kind == Kind::index) return operand == 0 ? As::list : As::value;
  if (expr.is_loop()) return operand == 1 ? As::list : As::value;
  if (expr.kind != Kind::call || operand > 0) return As::value;
  if (expr.name == "has") return As::anything;
  const bool takes_list =
      expr.name == "rank" || expr.name == "len" || expr.name == "prod" || expr.name == "dim";
  return takes_list ? As::list : As::value;
}

std::vector<NameUse> names_used_as(const Expr& expr, NameUse::As as) {
  if (expr.is_name()) return {{expr.name, as}};
  std::vector<NameUse> uses;
  for (std::size_t i = 0; i < expr.operands.size(); ++i) {
    const bool is_loop_body = i == 0 && expr.is_loop();
    for (NameUse& use : names_used_as(expr.operands[i], use_of_operand(expr, i))) {
      if (!is_loop_body || use.name != expr.name) uses.push_back(std::move(use));
    }
  }
  return uses;
}

}  // namespace

std::optional<std::int64_t> Expr::integer() const {
  const auto* value = std::get_if<std::int64_t>(&literal);
  return kind == Kind::literal && value != nullptr ? std::optional(*value) : std::nullopt;
}

std::span<const BinaryOperator> binary_operators() { return kBinaryOperators; }

std::string to_string(const Expr& expr) { return print(expr).text; }

bool is_name_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

bool is_keyword(std::string_view word) {
  constexpr std::array<std::string_view, 7> kKeywords = {"and",  "or",  "not", "if",
                                                         "else", "for", "in"};
  return std::ranges::count(kKeywords, word) > 0;
}

std::string quote_name(std::string_view name) {
  const bool is_identifier =
      !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
      std::ranges::all_of(name, is_name_character) && !is_keyword(name) && name != "_";
  return is_identifier ? std::string(name) : fmt::format("`{}`", name);
}

std::vector<NameUse> names_in(const Expr& expr) { return names_used_as(expr, NameUse::As::value); }

}  // namespace opwright
