#include "expr/evaluate.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <compare>
#include <set>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace opwright {
namespace {

using Kind = Expr::Kind;

constexpr std::int64_t kMostSteps = 1'000'000;

bool is_absent(const Value& value) { return std::holds_alternative<Absent>(value); }

class Evaluator {
 public:
  explicit Evaluator(const Scope& scope) : scope_(scope) {}

  Value evaluate(const Expr& expr) {
    spend(1);
    switch (expr.kind) {
      case Kind::literal:
        return paid_for(
            std::visit([](const auto& value) { return value_of(value); }, expr.literal));
      case Kind::name:
        return paid_for(look_up(expr.name));
      case Kind::all:
      case Kind::any:
      case Kind::sum:
        return loop(expr);
      case Kind::condition:
        return choose(expr);
      case Kind::logical_and:
      case Kind::logical_or:
        return join(expr.kind == Kind::logical_and, 2,
                    [&](std::int64_t i) { return evaluate(expr.operands[i]); });
      default:
        break;
    }
    const Value a = evaluate(expr.operands.front());
    if (expr.kind == Kind::call && expr.name == "has") return Dim(!is_absent(a));
    if (is_absent(a)) return Absent();
    if (expr.operands.size() == 1) return unary(expr, a);
    const Value b = evaluate(expr.operands.back());
    return is_absent(b) ? b : binary(expr, a, b);
  }

  Dim as_dim(const Value& value) const {
    if (const auto* dim = std::get_if<Dim>(&value)) return *dim;
    refuse("expected an integer, but got {}", scope_.describe(value));
  }

  // A term that a comparison made is 0 or 1 already.
  Dim as_condition(const Value& value) const {
    const Dim dim = as_dim(value);
    if (!dim.is_known() && conditions_.contains(dim.id())) return dim;
    return opposite(scope_.apply(DimOp::equal, dim, 0));
  }

 private:
  void spend(std::int64_t steps) {
    if (steps > steps_left_) refuse("it takes more than the limit of {} steps", kMostSteps);
    steps_left_ -= steps;
  }

  // Copying a long string is work too.
  Value paid_for(Value value) {
    if (const auto* text = std::get_if<std::string>(&value)) spend(std::ssize(*text));
    return value;
  }

  Dim opposite(Dim condition) const { return scope_.apply(DimOp::difference, 1, condition); }

  Dim mark_condition(Dim dim) {
    if (!dim.is_known()) conditions_.insert(dim.id());
    return dim;
  }

  Value look_up(const std::string& name) const {
    for (auto local = locals_.rbegin(); local != locals_.rend(); ++local) {
      if (local->first == name) return local->second;
    }
    const auto found = scope_.values.find(name);
    return found == scope_.values.end() ? Value() : found->second;
  }

  std::int64_t as_number(const Value& value) const {
    const Dim dim = as_dim(value);
    if (!dim.is_known()) refuse("{} must be known in advance", scope_.describe(dim));
    return dim.number();
  }

  std::int64_t length(const Value& list) const {
    if (const auto* dims = std::get_if<DimList>(&list)) return std::ssize(*dims);
    if (const auto* parts = std::get_if<std::vector<DimList>>(&list)) return std::ssize(*parts);
    if (const auto* array = std::get_if<const Attribute*>(&list)) return product((*array)->shape());
    refuse("expected a tensor or a list, but got {}", scope_.describe(list));
  }

  Value element(const Value& list, std::int64_t index) const {
    const std::int64_t size = length(list);
    if (index < -size || index >= size)
      refuse("{} has no element {}", scope_.describe(list), index);
    if (index < 0) index += size;
    if (const auto* dims = std::get_if<DimList>(&list)) return (*dims)[index];
    if (const auto* parts = std::get_if<std::vector<DimList>>(&list)) return (*parts)[index];
    const Attribute& array = *std::get<const Attribute*>(list);
    if (const auto* texts = std::get_if<std::vector<std::string>>(&array.value()))
      return (*texts)[index];
    if (const auto* reals = std::get_if<std::vector<double>>(&array.value()))
      return (*reals)[index];
    return Dim(array.as_ints()[index]);
  }

  static Value extents(const Value& value) {
    const auto* array = std::get_if<const Attribute*>(&value);
    if (array == nullptr) return value;
    return DimList((*array)->shape().begin(), (*array)->shape().end());
  }

  // `and` or `or` over `count` conditions. It stops at the first that settles it.
  Value join(bool needs_all, std::int64_t count, const std::function<Value(std::int64_t)>& next) {
    const Dim neutral(needs_all);
    Dim result = neutral;
    bool saw_absent = false;
    for (std::int64_t i = 0; i < count; ++i) {
      const Value value = next(i);
      saw_absent |= is_absent(value);
      const Dim condition = is_absent(value) ? neutral : as_condition(value);
      if (condition == neutral) continue;
      if (condition.is_known()) return condition;
      result = result == neutral
                   ? condition
                   : scope_.apply(needs_all ? DimOp::min : DimOp::max, result, condition);
    }
    // An absent part might have made an `or` true, but cannot save an `and`.
    if (saw_absent && (!needs_all || result == neutral)) return Absent();
    return mark_condition(result);
  }

  Value loop(const Expr& expr) {
    const Value list = evaluate(expr.operands[1]);
    if (is_absent(list)) return Absent();
    const auto body = [&](std::int64_t i) {
      locals_.emplace_back(expr.name, paid_for(element(list, i)));
      Value result = evaluate(expr.operands[0]);
      locals_.pop_back();
      return result;
    };
    if (expr.kind != Kind::sum) return join(expr.kind == Kind::all, length(list), body);
    Dim total = 0;
    for (std::int64_t i = 0; i < length(list); ++i) {
      const Value term = body(i);
      if (is_absent(term)) return Absent();
      total = i == 0 ? as_dim(term) : scope_.apply(DimOp::sum, total, as_dim(term));
    }
    return total;
  }

  Value choose(const Expr& expr) {
    const Value test = evaluate(expr.operands[1]);
    if (is_absent(test)) return Absent();
    const Dim condition = as_condition(test);
    if (condition.is_known()) return evaluate(expr.operands[condition == 1 ? 0 : 2]);
    const Value yes = evaluate(expr.operands[0]);
    const Value no = evaluate(expr.operands[2]);
    if (is_absent(yes) || is_absent(no)) return Absent();
    return scope_.apply(DimOp::sum, scope_.apply(DimOp::product, condition, as_dim(yes)),
                        scope_.apply(DimOp::product, opposite(condition), as_dim(no)));
  }

  Value unary(const Expr& expr, const Value& a) {
    if (expr.kind == Kind::logical_not) return mark_condition(opposite(as_condition(a)));
    if (expr.kind == Kind::negate) {
      if (const auto* real = std::get_if<double>(&a)) return -*real;
      return scope_.apply(DimOp::difference, 0, as_dim(a));
    }
    if (expr.name == "rank") return Dim(length(extents(a)));
    if (expr.name == "len") return Dim(length(a));
    const bool is_range = expr.name == "range";
    const std::int64_t count = is_range ? std::max<std::int64_t>(as_number(a), 0) : length(a);
    spend(count);
    if (is_range) {
      DimList numbers(count);
      for (std::int64_t i = 0; i < count; ++i) numbers[i] = i;
      return numbers;
    }
    Dim total = 1;
    for (std::int64_t i = 0; i < count; ++i)
      total = scope_.apply(DimOp::product, total, as_dim(element(a, i)));
    return total;
  }

  Value binary(const Expr& expr, const Value& a, const Value& b) {
    const auto apply = [&](DimOp op) { return scope_.apply(op, as_dim(a), as_dim(b)); };
    switch (expr.kind) {
      case Kind::index:
        return element(a, as_number(b));
      case Kind::call:
        if (expr.name == "dim") return element(extents(a), as_number(b));
        return apply(expr.name == "min"   ? DimOp::min
                     : expr.name == "max" ? DimOp::max
                                          : DimOp::ceil_div);
      case Kind::add:
        return apply(DimOp::sum);
      case Kind::subtract:
        return apply(DimOp::difference);
      case Kind::multiply:
        return apply(DimOp::product);
      case Kind::divide:
        return apply(DimOp::floor_div);
      case Kind::modulo:
        return scope_.apply(DimOp::difference, as_dim(a),
                            scope_.apply(DimOp::product, apply(DimOp::floor_div), as_dim(b)));
      default:
        return mark_condition(compare(expr.kind, a, b));
    }
  }

  Dim compare(Kind kind, const Value& a, const Value& b) const {
    if (kind == Kind::greater) return compare(Kind::less, b, a);
    if (kind == Kind::greater_equal) return compare(Kind::less_equal, b, a);
    if (kind == Kind::not_equal) return opposite(compare(Kind::equal, a, b));
    if (std::holds_alternative<Dim>(a) && std::holds_alternative<Dim>(b)) {
      if (kind == Kind::less_equal) return opposite(compare(Kind::less, b, a));
      return scope_.apply(kind == Kind::equal ? DimOp::equal : DimOp::less, as_dim(a), as_dim(b));
    }
    const std::partial_ordering order = order_of(a, b);
    return kind == Kind::equal  ? std::is_eq(order)
           : kind == Kind::less ? std::is_lt(order)
                                : std::is_lteq(order);
  }

  std::partial_ordering order_of(const Value& a, const Value& b) const {
    if (std::holds_alternative<std::string>(a) && std::holds_alternative<std::string>(b)) {
      return std::get<std::string>(a) <=> std::get<std::string>(b);
    }
    // A runtime passes 1e-5 as a float32, which is less than the 1e-5 of a rule.
    const auto real = [&](const Value& value) {
      const auto* found = std::get_if<double>(&value);
      return found != nullptr ? as_written(*found) : static_cast<double>(as_number(value));
    };
    return real(a) <=> real(b);
  }

  const Scope& scope_;
  std::vector<std::pair<std::string_view, Value>> locals_;
  std::set<std::size_t> conditions_;
  std::int64_t steps_left_ = kMostSteps;
};

}  // namespace

Value value_of(const Attribute& attribute) {
  if (!attribute.shape().empty()) return &attribute;
  if (const auto* integer = std::get_if<std::int64_t>(&attribute.value())) return Dim(*integer);
  if (const auto* real = std::get_if<double>(&attribute.value())) return *real;
  return attribute.as_string();
}

std::optional<Dim> Scope::integer(const Expr& expr) const {
  Evaluator evaluator(*this);
  const Value value = evaluator.evaluate(expr);
  return is_absent(value) ? std::nullopt : std::optional(evaluator.as_dim(value));
}

std::optional<Dim> Scope::condition(const Expr& expr) const {
  Evaluator evaluator(*this);
  const Value value = evaluator.evaluate(expr);
  return is_absent(value) ? std::nullopt : std::optional(evaluator.as_condition(value));
}

Dim Scope::apply(DimOp op, Dim a, Dim b) const {
  if ((op == DimOp::floor_div || op == DimOp::ceil_div) && b == 0) refuse("it divides by zero");
  if (a.is_known() && b.is_known()) {
    if (const auto result = compute(op, a.number(), b.number())) return *result;
    refuse("it overflows 64 bits");
  }
  if (a == b && (op == DimOp::equal || op == DimOp::less)) return op == DimOp::equal;
  return algebra->apply(op, a, b);
}

void Scope::assume(Dim condition) const {
  if (!condition.is_known()) algebra->assume(condition);
}

std::string Scope::describe(const Value& value) const {
  constexpr std::int64_t kMostShown = 16;
  if (const auto* dim = std::get_if<Dim>(&value)) {
    return dim->is_known() ? fmt::to_string(dim->number()) : algebra->describe(*dim);
  }
  if (const auto* dims = std::get_if<DimList>(&value)) {
    if (std::ssize(*dims) > kMostShown) return fmt::format("a list of {}", dims->size());
    std::vector<std::string> texts;
    for (const Dim dim : *dims) texts.push_back(describe(dim));
    return fmt::format("[{}]", fmt::join(texts, ", "));
  }
  if (const auto* parts = std::get_if<std::vector<DimList>>(&value))
    return counted(parts->size(), "tensor");
  if (const auto* array = std::get_if<const Attribute*>(&value)) {
    if (product((*array)->shape()) <= kMostShown) return to_string(**array);
    return fmt::format("an array of {}", to_string((*array)->shape()));
  }
  if (const auto* real = std::get_if<double>(&value)) return fmt::to_string(*real);
  if (const auto* text = std::get_if<std::string>(&value)) return fmt::format("'{}'", *text);
  return "absent";
}

}  // namespace opwright
