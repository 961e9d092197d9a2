#include "spec/plugin_fields.hpp"

#include "core/fail.hpp"

namespace opwright {

std::string shape_field(const std::string& attribute) { return attribute + "_shape"; }

OpSpec extra_fields(const OpSpec& spec) {
  OpSpec extras;
  const auto add = [&](AttributeSpec extra) {
    if (find_named(spec.attributes, extra.name) == nullptr)
      extras.attributes.push_back(std::move(extra));
  };
  const auto add_count = [&](std::string_view name, std::int64_t least, std::int64_t most) {
    if (least == most) return;
    add({.name = std::string(name),
         .dtype = DType::int32,
         .min = Bound{least},
         .max = Bound{most},
         .default_value = least});
  };
  add_count(kOutputCountField, required_count(spec.outputs), std::ssize(spec.outputs));
  add_count(kInPlaceField, 0, std::ranges::any_of(spec.outputs, [](const TensorSpec& output) {
              return !output.in_place.empty();
            }));
  for (const AttributeSpec& attribute : spec.attributes) {
    if (!attribute.shape || (attribute.shape->size() < 2 && run_count(*attribute.shape) == 0))
      continue;
    add({.name = shape_field(attribute.name),
         .dtype = DType::int32,
         .shape = Shape(1),
         .min = Bound{0},
         .optional = true});
  }
  return extras;
}

void apply_shape_fields(const Attributes& extras, Attributes& attributes) {
  for (auto& [name, value] : attributes) {
    const auto field = extras.find(shape_field(name));
    if (field == extras.end()) continue;
    const Dims shape(field->second.as_ints());
    if (value.shape().empty() || product(value.shape()) != product(shape)) {
      refuse("field '{}' does not have the {} values that '{}' says", name, product(shape),
             field->first);
    }
    const auto* reals = std::get_if<std::vector<double>>(&value.value());
    value = reals != nullptr ? Attribute(*reals, shape) : Attribute(value.as_ints(), shape);
  }
}

Attributes plugin_fields(const OpSpec& spec, const Attributes& attributes, std::size_t output_count,
                         bool in_place) {
  const OpSpec extras = extra_fields(spec);
  Attributes fields = attributes;
  for (const AttributeSpec* input : shape_inputs_of(spec)) fields.erase(input->name);
  const auto add = [&](std::string_view name, const Attribute& value) {
    if (find_named(extras.attributes, name) != nullptr) fields.emplace(name, value);
  };
  for (const auto& [name, value] : attributes)
    add(shape_field(name), std::vector(value.shape().begin(), value.shape().end()));
  add(kOutputCountField, output_count);
  add(kInPlaceField, in_place);
  return fields;
}

}  // namespace opwright
