#include "hosts/python/function.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "hosts/python/values.hpp"
#include "spec/attribute_values.hpp"

namespace opwright::python {

Function::Function(Operator op) : op_(std::move(op)) {
  for (const AttributeSpec& attribute : spec().attributes) attribute_specs_.push_back(&attribute);
  std::stable_partition(attribute_specs_.begin(), attribute_specs_.end(),
                        [](const AttributeSpec* attribute) { return attribute->is_required(); });
  for (const TensorSpec& output : spec().outputs) {
    if (output.optional) optional_outputs_.push_back(output.name);
  }
}

std::vector<NamedAttribute> Function::attributes(const nb::tuple& arguments) const {
  std::vector<NamedAttribute> given;
  given.reserve(attribute_specs_.size());
  std::size_t position = spec().inputs.size();
  for (const AttributeSpec* attribute : attribute_specs_) {
    const nb::handle value = argument(arguments, position++);
    if (!value.is_none()) given.push_back({attribute->name, attribute_from(value, *attribute)});
  }
  return given;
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

Attributes Function::bound_attributes(const nb::tuple& arguments) const {
  Attributes given;
  for (const auto& [name, value] : attributes(arguments)) given.emplace(name, value);
  return bind_attributes(spec(), given);
}

}  // namespace opwright::python
