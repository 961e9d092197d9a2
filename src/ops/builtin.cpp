#include "ops/builtin.hpp"

#include "core/fail.hpp"
#include "core/text.hpp"
#include "formats/spec_file.hpp"
#include "opwright/operator.hpp"

namespace opwright {
namespace {

std::vector<Operator> load_builtin_operators() {
  std::vector<Operator> operators;
  for (const EmbeddedSpec& embedded : embedded_specs()) {
    SpecFile file = read_specs(std::string(embedded.file), std::string(embedded.text));
    file.diagnostics.throw_errors();
    for (OpSpec& spec : file.specs)
      operators.emplace_back(std::make_shared<const OpSpec>(std::move(spec)),
                             embedded.implementation());
  }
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
