#include "runtime/signature.hpp"

#include "core/fail.hpp"
#include "spec/attribute_values.hpp"
#include "spec/bind.hpp"

namespace opwright {

Signature::Signature(Operator op)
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

void Signature::check_input_count(std::size_t count) const {
  if (count < spec().inputs.size())
    refuse("{}: '{}' needs at least one tensor", op_.name(), spec().inputs.back().name);
}

std::vector<NamedAttribute> Signature::read(const Arguments& arguments, std::size_t begin,
                                            std::size_t end) const {
  std::vector<NamedAttribute> given;
  given.reserve(end - begin);
  for (std::size_t i = begin; i < end; ++i) {
    const AttributeSpec& attribute = *attribute_specs_[i];
    if (auto value = arguments.attribute(spec().inputs.size() + i, attribute))
      given.push_back({attribute.name, *std::move(value)});
  }
  return given;
}

std::vector<NamedAttribute> Signature::attributes(const Arguments& arguments) const {
  return read(arguments, 0, attribute_specs_.size());
}

std::vector<NamedAttribute> Signature::shape_inputs(const Arguments& arguments) const {
  return read(arguments, 0, shape_input_count_);
}

Attributes Signature::node_attributes(const Arguments& arguments) const {
  Attributes given;
  for (const auto& [name, value] : read(arguments, shape_input_count_, attribute_specs_.size()))
    given.emplace(name, value);
  return naming_operator(spec(), [&] { return bind_attributes(spec(), given); });
}

std::span<const std::string_view> Signature::optional_outputs(const Arguments& arguments) const {
  const auto count = arguments.integer(spec().inputs.size() + attribute_specs_.size());
  if (!count) return {};
  const std::int64_t most = std::ssize(spec().outputs);
  const std::int64_t least = most - std::ssize(optional_outputs_);
  if (*count < least || *count > most)
    refuse("{}: num_outputs must be from {} to {}, but is {}", op_.name(), least, most, *count);
  return std::span(optional_outputs_).first(*count - least);
}

Attribute attribute_from(const TensorView& tensor) {
  if (tensor.device.is_cuda()) return attribute_of(copy_to(Device::cpu(), tensor));
  return attribute_of(tensor);
}

}  // namespace opwright
