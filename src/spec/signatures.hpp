#pragma once

#include "spec/types.hpp"

namespace opwright {

/// Every choice that the spec accepts for the types of the first input and of those that decide the
/// outputs' types. The other inputs have nothing. An input of no stated type gets those up to bool.
std::vector<InputTypes> type_signatures(const OpSpec& spec);

}  // namespace opwright
