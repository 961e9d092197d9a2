#include "hosts/tensorrt/layer/settings.hpp"

#include "core/fail.hpp"
#include "core/text.hpp"
#include "hosts/tensorrt/layer/serialization.hpp"
#include "spec/attribute_values.hpp"
#include "spec/variadic.hpp"

namespace opwright::tensorrt {
namespace {

// So that a damaged engine cannot ask for a spec of any size.
constexpr std::size_t kMostInputs = 1 << 16;

// Nothing for a field that was copied from the creator's list and never filled in.
std::optional<Attribute> read_field(const AttributeSpec& attribute, FieldView field) {
  const bool is_single = attribute.dtype && !attribute.shape;
  if (field.data == nullptr && (is_single || field.length != 0 || !attribute.is_required()))
    return std::nullopt;
  // TensorRT's PluginField leaves the type unknown and the length 0 unless it is told.
  if (is_single && field.length == 0) field.length = 1;
  if (!attribute.dtype && (field.type == FieldType::unknown || field.type == FieldType::int8))
    field.type = FieldType::character;
  return !attribute.dtype && attribute.shape ? strings_of(field) : value_of(field);
}

std::vector<std::size_t> chosen_outputs(const OpSpec& spec, std::int64_t count) {
  std::int64_t optional_left = count - required_count(spec.outputs);
  std::vector<std::size_t> outputs;
  for (std::size_t i = 0; i < spec.outputs.size(); ++i) {
    if (!spec.outputs[i].optional || optional_left-- > 0) outputs.push_back(i);
  }
  return outputs;
}

}  // namespace

std::vector<FieldInfo> accepted_fields(const OpSpec& spec) {
  std::vector<FieldInfo> fields;
  const OpSpec extras = extra_fields(spec);
  for (const OpSpec* owner : {&spec, &extras}) {
    for (const AttributeSpec& attribute : owner->attributes) {
      if (attribute.is_shape_input) continue;
      fields.push_back({attribute.name, field_type_for(attribute.dtype),
                        attribute.dtype && !attribute.shape ? 1 : 0});
    }
  }
  return fields;
}

Settings settings_from(const OpSpec& spec, std::span<const FieldView> fields) {
  const OpSpec extra_specs = extra_fields(spec);
  Attributes given;
  Attributes extras;
  for (const FieldView& field : fields) {
    const AttributeSpec* own = find_named(spec.attributes, field.name);
    const AttributeSpec* attribute = own ? own : find_named(extra_specs.attributes, field.name);
    if (attribute == nullptr || attribute->is_shape_input) {
      // Some converters pass on the two attributes that found the creator.
      if (field.name == "plugin_version" || field.name == "plugin_namespace") continue;
      refuse("there is no field '{}'{}", field.name,
             suggestion(field.name, names_of(accepted_fields(spec))));
    }
    if (auto value = read_field(*attribute, field))
      (own ? given : extras)[attribute->name] = std::move(*value);
  }
  extras = bind_attributes(extra_specs, extras);
  apply_shape_fields(extras, given);
  const auto count = [&](std::string_view name, std::int64_t otherwise) {
    const auto found = extras.find(name);
    return found == extras.end() ? otherwise : found->second.as_int();
  };
  return {.attributes = bind_attributes(spec, given),
          .outputs = chosen_outputs(spec, count(kOutputCountField, required_count(spec.outputs))),
          .in_place = count(kInPlaceField, 0) == 1,
          .input_count = static_cast<std::size_t>(required_count(spec.inputs))};
}

std::string save_settings(const OpSpec& spec, const Settings& settings) {
  std::vector<Field> fields;
  for (const auto& [name, value] :
       plugin_fields(spec, settings.attributes, settings.outputs.size(), settings.in_place))
    fields.push_back(make_exact_field(name, value));
  fields.push_back(make_field("", settings.input_count));
  return serialize(fields);
}

Settings load_settings(const OpSpec& spec, std::string_view saved) {
  const std::vector<Field> fields = deserialize(saved);
  const std::vector<FieldView> views = views_of(fields);
  if (views.empty()) refuse("the engine has no settings for this layer");
  Settings settings = settings_from(spec, std::span(views).first(views.size() - 1));
  const AttributeSpec count{.name = "input count",
                            .dtype = DType::int32,
                            .min = Bound{0},
                            .max = Bound{is_variadic(spec) ? kMostInputs : spec.inputs.size()}};
  const Attribute input_count = convert_attribute(count, value_of(views.back()));
  check_attribute(count, input_count);
  settings.input_count = input_count.as_int();
  return settings;
}

}  // namespace opwright::tensorrt
