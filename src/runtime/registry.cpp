#include "runtime/registry.hpp"

#include "core/fail.hpp"
#include "core/text.hpp"
#include "runtime/table.hpp"

namespace opwright {
namespace {

std::vector<Operator> load_builtin_operators() {
  std::vector<Operator> operators;
  for (const auto* table = opwright_builtin_tables(); *table != nullptr; ++table)
    std::ranges::copy(operators_of(*table), std::back_inserter(operators));
  std::ranges::sort(operators, {}, &Operator::name);
  return operators;
}

}  // namespace

const std::vector<Operator>& builtin_operators() {
  static const std::vector<Operator> operators = load_builtin_operators();
  return operators;
}

std::vector<Operator> known_operators(const std::vector<Library>& libraries) {
  std::vector<Operator> known;
  for (const Library& library : libraries)
    known.insert(known.end(), library.operators.begin(), library.operators.end());
  for (const Operator& op : builtin_operators()) {
    if (std::ranges::count(known, op.name(), &Operator::name) == 0) known.push_back(op);
  }
  return known;
}

const Operator& find_operator(std::string_view name) {
  return find_operator(name, builtin_operators());
}

const Operator& find_operator(std::string_view name, const std::vector<Operator>& known) {
  std::vector<std::string> names;
  for (const Operator& op : known) {
    if (op.name() == name) return op;
    names.push_back(op.name());
  }
  refuse("there is no operator '{}'{}", name, suggestion(name, names));
}

}  // namespace opwright
