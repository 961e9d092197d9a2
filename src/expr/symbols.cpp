#include "expr/symbols.hpp"

#include <array>
#include <random>
#include <set>

#include <utility>
#include "core/fail.hpp"

namespace opwright {

Dim Symbols::add(std::string name) {
  terms_.push_back({.symbol = std::move(name)});
  return Dim::term(terms_.size() - 1);
}

Dim Symbols::resolve(Dim dim) const {
  while (!dim.is_known()) {
    const std::optional<Dim>& replacement = terms_[dim.id()].replacement;
    if (!replacement) break;
    dim = *replacement;
  }
  return dim;
}

Dim Symbols::apply(DimOp op, Dim a, Dim b) {
  constexpr std::size_t kMostTerms = 100'000;
  if (terms_.size() >= kMostTerms) refuse("it needs more than the limit of {} terms", kMostTerms);
  a = resolve(a);
  b = resolve(b);
  if (a.is_known() && b.is_known()) {
    if (const auto result = compute(op, a.number(), b.number())) return *result;
  }
  terms_.push_back({.op = op, .a = a, .b = b});
  return Dim::term(terms_.size() - 1);
}

void Symbols::assume(Dim condition) {
  assumptions_.push_back(condition);
  const Term& term = terms_[condition.id()];
  if (term.op != DimOp::equal) return;
  Dim kept = resolve(term.a);
  Dim replaced = resolve(term.b);
  if (replaced.is_known() || (!kept.is_known() && replaced.id() < kept.id()))
    std::swap(kept, replaced);
  if (kept != replaced && is_symbol(replaced) && (kept.is_known() || is_symbol(kept))) {
    terms_[replaced.id()].replacement = kept;
  }
}

void Symbols::split_assumptions() {
  DimList pending = std::exchange(assumptions_, {});
  std::set<std::size_t> seen;
  for (std::size_t i = 0; i < pending.size(); ++i) {
    const Dim condition = pending[i];
    if (condition.is_known()) {
      assumptions_.push_back(condition);
    } else if (seen.insert(condition.id()).second) {
      const Term& term = terms_[condition.id()];
      if (term.op == DimOp::min) {
        pending.insert(pending.end(), {term.a, term.b});
      } else {
        assume(condition);
      }
    }
  }
}

std::vector<std::pair<Dim, Dim>> Symbols::definitions() const {
  std::vector<std::pair<Dim, Dim>> found;
  std::set<std::size_t> defined;
  for (const Dim condition : assumptions_) {
    if (condition.is_known() || terms_[condition.id()].op != DimOp::equal) continue;
    Dim symbol = resolve(terms_[condition.id()].a);
    Dim value = resolve(terms_[condition.id()].b);
    if (!is_symbol(symbol)) std::swap(symbol, value);
    if (is_symbol(symbol) && symbol != value && defined.insert(symbol.id()).second)
      found.emplace_back(symbol, value);
  }
  return found;
}

std::string Symbols::describe(Dim dim) const { return describe(dim, 0); }

std::string Symbols::describe(Dim dim, int depth) const {
  constexpr int kDeepestShown = 6;
  // In the order of DimOp.
  constexpr std::array<std::string_view, 9> kForms = {
      "({} + {})",   "({} - {})",   "({} * {})",  "({} / {})", "ceil_div({}, {})",
      "min({}, {})", "max({}, {})", "({} == {})", "({} < {})"};
  if (dim.is_known()) return fmt::to_string(dim.number());
  const Term& term = terms_[dim.id()];
  if (is_symbol(dim)) return term.symbol;
  if (depth == kDeepestShown) return "...";
  const std::string text = fmt::format(fmt::runtime(kForms.at(static_cast<std::size_t>(term.op))),
                                       describe(term.a, depth + 1), describe(term.b, depth + 1));
  return depth == 0 && text.starts_with('(') ? text.substr(1, text.size() - 2) : text;
}

DimList Symbols::free_symbols() const {
  DimList symbols;
  for (std::size_t id = 0; id < terms_.size(); ++id) {
    if (is_symbol(Dim::term(id)) && !terms_[id].replacement) symbols.push_back(Dim::term(id));
  }
  return symbols;
}

std::vector<std::int64_t> Symbols::numbers() const {
  std::set<std::int64_t> found;
  for (const Term& term : terms_) {
    for (const Dim operand : {term.a, term.b}) {
      if (term.symbol.empty() && operand.is_known()) found.insert(operand.number());
    }
  }
  return {found.begin(), found.end()};
}

std::vector<std::optional<std::int64_t>> Symbols::values(const Assignment& assignment) const {
  std::vector<std::optional<std::int64_t>> values;
  values.reserve(terms_.size());
  for (const Term& term : terms_) {
    if (term.replacement) {
      values.push_back(value_in(values, *term.replacement));
    } else if (!term.symbol.empty()) {
      values.emplace_back(assignment(values.size()));
    } else {
      const auto a = value_in(values, term.a);
      const auto b = value_in(values, term.b);
      values.push_back(a && b ? compute(term.op, *a, *b) : std::nullopt);
    }
  }
  return values;
}

bool Symbols::are_equivalent(Dim a, Dim b) const {
  constexpr int kPoints = 16;
  std::mt19937 random(1);
  for (int point = 0; point < kPoints; ++point) {
    const auto at_point = values([&](std::size_t) { return 1 + random() % 1000; });
    if (value_in(at_point, a) != value_in(at_point, b)) return false;
  }
  return true;
}

}  // namespace opwright
