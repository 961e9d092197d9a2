#pragma once

#include <string_view>
#include <vector>

#include "opwright/library.hpp"

namespace opwright {

struct EmbeddedSpec {
  std::string_view file;
  std::string_view text;
  Implementation (*implementation)();
};

/// Every spec under src/ops, with its family's code. The build writes this function.
std::vector<EmbeddedSpec> embedded_specs();

/// The libraries' operators, and then the built-in ones whose names are still free.
std::vector<Operator> known_operators(const std::vector<Library>& libraries);

/// Refuses an unknown name, and suggests a near one.
const Operator& find_operator(std::string_view name, const std::vector<Operator>& known);

}  // namespace opwright
