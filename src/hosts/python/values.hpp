// Between Python's values and opwright's.
#pragma once

#include "hosts/python/array_library.hpp"
#include "spec/spec.hpp"

namespace opwright::python {

nb::object to_python(const Dims& dims);
/// The name that NumPy and PyTorch both have for it.
nb::str to_python(DType dtype);
nb::object to_python(const Attribute& attribute);

/// Raises TypeError for a value that is not of the attribute's kind.
Attribute attribute_from(nb::handle value, const AttributeSpec& spec);

}  // namespace opwright::python
