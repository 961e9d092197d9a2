// Arguments that several commands take. A malformed one is wrong usage.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "opwright/operator.hpp"

namespace opwright::cli {

using NamedValues = std::vector<std::pair<std::string, std::string>>;

/// Splits each NAME=VALUE that `option` was given. No name may come twice.
NamedValues named_values(const std::string& option, const std::vector<std::string>& arguments);

/// The values of --attr as text, which binding converts to the kinds that the spec declares.
Attributes attributes_from(const std::vector<std::string>& arguments);

/// As `find_operator`, but an unknown name is wrong usage.
Operator named_operator(const std::string& name, const std::vector<Operator>& known);

}  // namespace opwright::cli
