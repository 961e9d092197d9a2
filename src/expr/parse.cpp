#include <algorithm>
#include <array>
#include <cctype>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "expr/expr.hpp"

namespace opwright {
namespace {

using Kind = Expr::Kind;

// This also bounds the depth of every walk over an expression.
constexpr std::size_t kMostTokens = 256;

struct Function {
  std::string_view name;
  std::size_t arity;
};
constexpr std::array<Function, 9> kFunctions = {{{"rank", 1},
                                                 {"len", 1},
                                                 {"prod", 1},
                                                 {"has", 1},
                                                 {"range", 1},
                                                 {"dim", 2},
                                                 {"min", 2},
                                                 {"max", 2},
                                                 {"ceil_div", 2}}};

struct Loop {
  std::string_view name;
  Kind kind;
};
constexpr std::array<Loop, 3> kLoops = {
    {{"all", Kind::all}, {"any", Kind::any}, {"sum", Kind::sum}}};

struct Token {
  enum class Type : std::uint8_t { symbol, name, number, string, end };
  Type type;
  std::string_view text;
};

bool is_digit(char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; }

std::size_t number_length(std::string_view text) {
  std::size_t n = 1;
  const auto is_exponent_sign = [&] {
    return (text[n] == '-' || text[n] == '+') && (text[n - 1] == 'e' || text[n - 1] == 'E');
  };
  while (n < text.size() && (is_name_character(text[n]) || text[n] == '.' || is_exponent_sign()))
    ++n;
  return n;
}

// Takes one token off the front of `text`.
Token take_token(std::string_view& text) {
  const auto take = [&](std::size_t length) {
    const std::string_view taken = text.substr(0, length);
    text.remove_prefix(length);
    return taken;
  };
  const char first = text.front();
  if (is_digit(first)) return {Token::Type::number, take(number_length(text))};
  if (is_name_character(first)) {
    const auto word = take(std::ranges::find_if_not(text, is_name_character) - text.begin());
    return {is_keyword(word) ? Token::Type::symbol : Token::Type::name, word};
  }
  if (first == '\'' || first == '"' || first == '`') {
    const std::size_t close = text.find(first, 1);
    if (close == std::string_view::npos) refuse("the quote {} is never closed", first);
    return {first == '`' ? Token::Type::name : Token::Type::string,
            take(close + 1).substr(1, close - 1)};
  }
  if (std::ranges::count(binary_operators(), text.substr(0, 2), &BinaryOperator::symbol) > 0) {
    return {Token::Type::symbol, take(std::min<std::size_t>(2, text.size()))};
  }
  if (std::string_view("()[],+-*/%<>").find(first) == std::string_view::npos) {
    const bool is_logic = first == '&' || first == '|' || first == '!';
    refuse("unexpected {:?}{}", text.substr(0, text.find(' ')),
           first == '=' ? "; did you mean '=='?"
           : is_logic   ? "; write 'and', 'or' and 'not'"
                        : "");
  }
  return {Token::Type::symbol, take(1)};
}

class Parser {
 public:
  explicit Parser(std::string_view text) {
    while (!(text = trim(text)).empty()) {
      if (tokens_.size() == kMostTokens)
        refuse("it is longer than the limit of {} tokens", kMostTokens);
      tokens_.push_back(take_token(text));
    }
    tokens_.push_back({Token::Type::end, ""});
  }

  Expr whole() {
    Expr expr = expression();
    if (next().type != Token::Type::end) fail_expecting("an operator");
    return expr;
  }

 private:
  const Token& next() const { return tokens_[position_]; }

  bool accept(std::string_view symbol) {
    if (next().type != Token::Type::symbol || next().text != symbol) return false;
    ++position_;
    return true;
  }

  void expect(std::string_view symbol) {
    if (!accept(symbol)) fail_expecting(fmt::format("'{}'", symbol));
  }

  [[noreturn]] void fail_expecting(std::string_view wanted) const {
    if (next().type == Token::Type::end) refuse("expected {} at the end", wanted);
    refuse("expected {}, but found '{}'", wanted, next().text);
  }

  const BinaryOperator* accept_operator(Precedence level) {
    for (const BinaryOperator& op : binary_operators()) {
      if (op.precedence == level && accept(op.symbol)) return &op;
    }
    return nullptr;
  }

  Expr expression() {
    Expr value = at(Precedence::logical_or);
    if (!accept("if")) return value;
    Expr condition = at(Precedence::logical_or);
    expect("else");
    return {Kind::condition, "", {std::move(value), std::move(condition), expression()}};
  }

  Expr at(Precedence level) {
    if (level == Precedence::atom) return atom();
    if (level == Precedence::logical_not && accept("not"))
      return {Kind::logical_not, "", {at(level)}};
    if (level == Precedence::negation && accept("-")) return {Kind::negate, "", {at(level)}};
    Expr left = at(tighter_than(level));
    for (int count = 0; const BinaryOperator* op = accept_operator(level); ++count) {
      if (level == Precedence::comparison && count > 0)
        refuse("comparisons do not chain; join them with 'and'");
      left = {op->kind, "", {std::move(left), at(tighter_than(level))}};
    }
    return left;
  }

  Expr atom() {
    if (accept("(")) {
      Expr inner = expression();
      expect(")");
      return inner;
    }
    const Token token = next();
    if (token.type == Token::Type::symbol || token.type == Token::Type::end)
      fail_expecting("a name or a number");
    ++position_;
    if (token.type == Token::Type::number) return number(token.text);
    if (token.type == Token::Type::string) return {.literal = std::string(token.text)};
    Expr name{Kind::name, std::string(token.text)};
    if (accept("(")) {
      const auto* found = std::ranges::find(kLoops, name.name, &Loop::name);
      return found != kLoops.end() ? loop(found->kind) : call(name.name);
    }
    while (accept("[")) {
      name = {Kind::index, "", {std::move(name), expression()}};
      expect("]");
    }
    return name;
  }

  static Expr number(std::string_view text) {
    if (const auto integer = parse_int(text)) return {.literal = *integer};
    if (std::ranges::all_of(text, is_digit)) refuse("{} does not fit in 64 bits", text);
    if (const auto real = parse_float(text)) return {.literal = *real};
    refuse("'{}' is not a number", text);
  }

  Expr loop(Kind kind) {
    Expr body = expression();
    expect("for");
    if (next().type != Token::Type::name) fail_expecting("a name");
    const std::string variable(tokens_[position_++].text);
    expect("in");
    Expr result{kind, variable, {std::move(body), expression()}};
    expect(")");
    return result;
  }

  Expr call(const std::string& name) {
    const auto* function = std::ranges::find(kFunctions, name, &Function::name);
    if (function == kFunctions.end()) {
      std::vector<std::string> names = {"all", "any", "sum"};
      for (const Function& known : kFunctions) names.emplace_back(known.name);
      refuse("there is no function '{}'{}", name, suggestion(name, names));
    }
    Expr result{Kind::call, name, {expression()}};
    while (accept(",")) result.operands.push_back(expression());
    expect(")");
    if (result.operands.size() != function->arity) {
      refuse("{} takes {}, not {}", name, counted(function->arity, "argument"),
             result.operands.size());
    }
    return result;
  }

  std::vector<Token> tokens_;
  std::size_t position_ = 0;
};

}  // namespace

Expr parse_expr(std::string_view text) { return Parser(text).whole(); }

}  // namespace opwright
