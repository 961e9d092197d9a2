#pragma once

#include <string_view>
#include <vector>

#include "opwright/kernel.hpp"

namespace opwright {

struct EmbeddedSpec {
  std::string_view file;
  std::string_view text;
  Implementation (*implementation)();
};

/// Every spec under src/ops, with its family's code. The build writes this function.
std::vector<EmbeddedSpec> embedded_specs();

}  // namespace opwright
