#include "cli/arguments.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "runtime/registry.hpp"

namespace opwright::cli {

NamedValues named_values(const std::string& option, const std::vector<std::string>& arguments) {
  NamedValues values;
  for (const std::string& argument : arguments) {
    const std::size_t equals = argument.find('=');
    if (equals == 0 || equals == std::string::npos)
      fail(ErrorKind::unreadable, "{} takes NAME=VALUE, not '{}'", option, argument);
    const std::string name(trim(std::string_view(argument).substr(0, equals)));
    if (std::ranges::count(values, name, &NamedValues::value_type::first) > 0)
      fail(ErrorKind::unreadable, "{} {} is given twice", option, name);
    values.emplace_back(name, argument.substr(equals + 1));
  }
  return values;
}

Attributes attributes_from(const std::vector<std::string>& arguments) {
  const NamedValues values = named_values("--attr", arguments);
  return {values.begin(), values.end()};
}

Operator named_operator(const std::string& name, const std::vector<Operator>& known) {
  try {
    return find_operator(name, known);
  } catch (const Error& error) {
    throw Error(ErrorKind::unreadable, error.what());
  }
}

}  // namespace opwright::cli
