#pragma once

#include <string_view>
#include <vector>

#include "opwright/abi.h"
#include "opwright/library.hpp"

namespace opwright {

/// The table of each folder of operators/. The build writes this function.
std::vector<const OpwrightLibrary*> builtin_tables();

/// The libraries' operators, and then the built-in ones whose names are still free.
std::vector<Operator> known_operators(const std::vector<Library>& libraries);

/// Refuses an unknown name, and suggests a near one.
const Operator& find_operator(std::string_view name, const std::vector<Operator>& known);

}  // namespace opwright
