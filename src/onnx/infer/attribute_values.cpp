#include "onnx/infer/attribute_values.hpp"

#include <algorithm>
#include <limits>

#include "core/text.hpp"
#include "onnx/infer/tensor_facts.hpp"
#include "spec/attribute_values.hpp"
#include "spec/bind.hpp"
#include "spec/plugin_fields.hpp"

namespace opwright::onnx {
namespace {

using Kind = Attribute::Kind;

template <typename T>
opwright::Attribute shaped(std::vector<T> elements, const Ints& dims) {
  if (dims.empty()) return elements.front();
  return {std::move(elements), Dims(dims)};
}

Attributes values_for(const OpSpec& spec, const Node& node, const ModelFile& file) {
  Attributes values;
  for (const AttributeSpec& attribute : spec.attributes) {
    const Attribute* given = attribute.is_shape_input ? nullptr : node.find(attribute.name);
    if (given == nullptr) continue;
    if (auto value = value_of(*given, file)) values.emplace(attribute.name, std::move(*value));
  }
  return values;
}

}  // namespace

std::optional<opwright::Attribute> plain_value_of(const Attribute& attribute) {
  if (attribute.kind == Kind::integer) return attribute.integer.value_or(0);
  if (attribute.kind == Kind::real) return as_written(attribute.real.value_or(0));
  if (attribute.kind == Kind::string) return attribute.string.value_or("");
  if (attribute.kind == Kind::integers) return attribute.integers;
  if (attribute.kind == Kind::strings) return attribute.strings;
  if (attribute.kind != Kind::reals) return std::nullopt;
  std::vector<double> values(attribute.reals.size());
  std::ranges::transform(attribute.reals, values.begin(), as_written);
  return values;
}

std::optional<opwright::Attribute> value_of(const Attribute& attribute, const ModelFile& file) {
  if (!attribute.tensor) return plain_value_of(attribute);
  TensorFacts value = value_of(*attribute.tensor, file, std::numeric_limits<std::int32_t>::max());
  if (value.reals) return shaped(std::move(*value.reals), attribute.tensor->dims);
  if (std::optional<Ints> all = value.integers())
    return shaped(std::move(*all), attribute.tensor->dims);
  return std::nullopt;
}

OpSpec shape_attributes(const OpSpec& spec) {
  OpSpec fields = extra_fields(spec);
  std::erase_if(fields.attributes, [](const AttributeSpec& field) { return !field.shape; });
  return fields;
}

void apply_shape_attributes(const OpSpec& spec, const Node& node, const ModelFile& file,
                            Attributes& values) {
  const OpSpec fields = shape_attributes(spec);
  apply_shape_fields(bind_attributes(fields, values_for(fields, node, file)), values);
}

Attributes bound_attributes(const OpSpec& spec, const Node& node, const ModelFile& file) {
  Attributes values = values_for(spec, node, file);
  apply_shape_attributes(spec, node, file, values);
  return bind_attributes(spec, values);
}

}  // namespace opwright::onnx
