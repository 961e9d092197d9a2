#pragma once

#include "opwright/tensor.hpp"
#include "spec/spec.hpp"

namespace opwright {

/// Converts a value to the kind that `spec` declares, or refuses. Text is parsed, so "32", "true"
/// and "1,2" all do.
Attribute convert_attribute(const AttributeSpec& spec, const Attribute& value);

/// The elements of a tensor on the CPU, as an array of its shape.
Attribute attribute_of(const TensorView& tensor);

/// Refuses a converted value with an element outside the type, the bounds or the listed values.
void check_attribute(const AttributeSpec& spec, const Attribute& value);

/// Without those that vary from call to call.
Attributes node_attributes(const OpSpec& spec, Attributes attributes);

/// Converts and checks each one, and fills in the defaults. Refuses an unknown or a missing one.
Attributes bind_attributes(const OpSpec& spec, const Attributes& given);

}  // namespace opwright
