#include "hosts/python/values.hpp"

#include <fmt/format.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

namespace opwright::python {
namespace {

template <typename T>
Attribute convert(nb::handle value, const AttributeSpec& spec, std::string_view kind) {
  T converted{};
  if (nb::try_cast(value, converted)) return converted;
  throw nb::type_error(
      fmt::format("'{}' must be {}, but is {}", spec.name, kind, nb::repr(value).c_str()).c_str());
}

}  // namespace

nb::object to_python(const Dims& dims) {
  nb::list list;
  for (const std::int64_t dim : dims) list.append(dim);
  return list;
}

nb::str to_python(DType dtype) {
  const std::string_view name = to_string(dtype);
  return nb::str(name.data(), name.size());
}

nb::object to_python(const Attribute& attribute) { return nb::cast(attribute.value()); }

Attribute attribute_from(nb::handle value, const AttributeSpec& spec) {
  if (!spec.dtype) {
    return spec.shape ? convert<std::vector<std::string>>(value, spec, "a list of strings")
                      : convert<std::string>(value, spec, "a string");
  }
  if (spec.is_integer()) {
    return spec.shape ? convert<std::vector<std::int64_t>>(value, spec, "a list of integers")
                      : convert<std::int64_t>(value, spec, "an integer");
  }
  return spec.shape ? convert<std::vector<double>>(value, spec, "a list of numbers")
                    : convert<double>(value, spec, "a number");
}

}  // namespace opwright::python
