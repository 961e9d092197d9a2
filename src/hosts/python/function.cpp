#include "hosts/python/function.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "hosts/python/values.hpp"
#include "spec/attribute_values.hpp"
#include "spec/bind.hpp"
#include "spec/variadic.hpp"

namespace opwright::python {

Function::Function(Operator op)
    : op_(std::move(op)),
      attribute_specs_(shape_inputs_of(spec())),
      shape_input_count_(attribute_specs_.size()) {
  for (const bool is_required : {true, false}) {
    for (const AttributeSpec& attribute : spec().attributes) {
      if (!attribute.is_shape_input && attribute.is_required() == is_required)
        attribute_specs_.push_back(&attribute);
    }
  }
  for (const TensorSpec& output : spec().outputs) {
    if (output.optional) optional_outputs_.push_back(output.name);
  }
}

std::vector<nb::handle> Function::tensors(const nb::tuple& arguments) const {
  std::vector<nb::handle> found(spec().inputs.size());
  for (std::size_t i = 0; i < found.size(); ++i) found[i] = argument(arguments, i);
  if (!is_variadic(spec())) return found;
  const nb::handle parts = found.back();
  found.pop_back();
  if (!nb::isinstance<nb::list>(parts) && !nb::isinstance<nb::tuple>(parts))
    throw nb::type_error(
        fmt::format("'{}' must be a list of tensors", spec().inputs.back().name).c_str());
  for (const nb::handle part : parts) found.push_back(part);
  if (nb::len(parts) == 0)
    refuse("{}: '{}' needs at least one tensor", op_.name(), spec().inputs.back().name);
  return found;
}

std::vector<NamedAttribute> Function::read(const nb::tuple& arguments, std::size_t begin,
                                           std::size_t end, const ArrayLibrary* library) const {
  std::vector<NamedAttribute> given;
  given.reserve(end - begin);
  for (std::size_t i = begin; i < end; ++i) {
    const AttributeSpec& attribute = *attribute_specs_[i];
    const nb::handle value = argument(arguments, spec().inputs.size() + i);
    if (value.is_none()) continue;
    given.push_back({attribute.name, attribute.has_several_axes()
                                         ? attribute_from(library->view(value))
                                         : attribute_from(value, attribute)});
  }
  return given;
}

std::vector<NamedAttribute> Function::attributes(const nb::tuple& arguments,
                                                 const ArrayLibrary& library) const {
  return read(arguments, 0, attribute_specs_.size(), &library);
}

std::vector<NamedAttribute> Function::shape_inputs(const nb::tuple& arguments) const {
  return read(arguments, 0, shape_input_count_, nullptr);
}

std::span<const std::string_view> Function::optional_outputs(const nb::tuple& arguments) const {
  const nb::handle given = argument(arguments, spec().inputs.size() + attribute_specs_.size());
  if (given.is_none()) return {};
  const auto count = nb::cast<std::int64_t>(given);
  const std::int64_t most = std::ssize(spec().outputs);
  const std::int64_t least = most - std::ssize(optional_outputs_);
  if (count < least || count > most)
    refuse("{}: num_outputs must be from {} to {}, but is {}", op_.name(), least, most, count);
  return std::span(optional_outputs_).first(count - least);
}

Attributes Function::node_attributes(const nb::tuple& arguments,
                                     const ArrayLibrary& library) const {
  Attributes given;
  for (const auto& [name, value] :
       read(arguments, shape_input_count_, attribute_specs_.size(), &library))
    given.emplace(name, value);
  return naming_operator(spec(), [&] { return bind_attributes(spec(), given); });
}

}  // namespace opwright::python
