#pragma once

#include <string_view>
#include <vector>

#include "opwright/abi.h"
#include "opwright/library.hpp"

/// The table of each folder of operators/, and then null. The build writes this function.
/// libopwright.so exports it, only for the other files of the same installation.
extern "C" OPWRIGHT_API const OpwrightLibrary* const* opwright_builtin_tables();

namespace opwright {

/// The libraries' operators, and then the built-in ones whose names are still free.
std::vector<Operator> known_operators(const std::vector<Library>& libraries);

/// Refuses an unknown name, and suggests a near one.
const Operator& find_operator(std::string_view name, const std::vector<Operator>& known);

}  // namespace opwright
