#include "hosts/python/arguments.hpp"

#include <fmt/format.h>

#include "hosts/python/values.hpp"
#include "spec/variadic.hpp"

namespace opwright::python {

std::vector<nb::handle> TupleArguments::tensors(const OpSpec& spec) const {
  std::vector<nb::handle> found(spec.inputs.size());
  for (std::size_t i = 0; i < found.size(); ++i) found[i] = (*this)[i];
  if (!is_variadic(spec)) return found;
  const nb::handle parts = found.back();
  found.pop_back();
  if (!nb::isinstance<nb::list>(parts) && !nb::isinstance<nb::tuple>(parts))
    throw nb::type_error(
        fmt::format("'{}' must be a list of tensors", spec.inputs.back().name).c_str());
  for (const nb::handle part : parts) found.push_back(part);
  return found;
}

std::optional<Attribute> TupleArguments::attribute(std::size_t position,
                                                   const AttributeSpec& spec) const {
  const nb::handle value = (*this)[position];
  if (value.is_none()) return std::nullopt;
  return spec.has_several_axes() ? opwright::attribute_from(library_.view(value))
                                 : attribute_from(value, spec);
}

std::optional<std::int64_t> TupleArguments::integer(std::size_t position) const {
  const nb::handle value = (*this)[position];
  if (value.is_none()) return std::nullopt;
  return nb::cast<std::int64_t>(value);
}

}  // namespace opwright::python
