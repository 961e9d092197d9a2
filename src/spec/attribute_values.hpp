#pragma once

#include "spec/spec.hpp"

namespace opwright {

/// Converts a value to the kind that `spec` declares, or refuses. Text is parsed, so "32", "true"
/// and "1,2" all do.
Attribute convert_attribute(const AttributeSpec& spec, const Attribute& value);

/// Refuses a converted value with an element outside the type, the bounds or the listed values.
void check_attribute(const AttributeSpec& spec, const Attribute& value);

/// Converts and checks each one, and fills in the defaults. Refuses an unknown or a missing one.
Attributes bind_attributes(const OpSpec& spec, const Attributes& given);

}  // namespace opwright
