#include "testing/tensorrt/case_call.hpp"

#include "core/fail.hpp"
#include "hosts/tensorrt/layer/settings.hpp"
#include "spec/attribute_values.hpp"
#include "spec/layouts.hpp"
#include "testing/tensorrt/parser.hpp"

namespace opwright::tensorrt {
namespace {

constexpr std::size_t kLargestRank = 8;

std::vector<Port> inputs_of(const OpSpec& spec, const Case& test) {
  std::vector<Port> inputs(test.inputs.size());
  for (const CaseInput& input : test.inputs) {
    const std::size_t position = input_position(spec, input.name);
    if (position >= inputs.size())
      fail(ErrorKind::unavailable, "TensorRT can leave out only the last inputs");
    if (input.desc.rank() > kLargestRank)
      fail(ErrorKind::unavailable, "TensorRT has no tensors of more than {} axes", kLargestRank);
    inputs[position] = {.dtype = input.desc.dtype, .shape = input.desc.shape};
  }
  return inputs;
}

std::vector<Dims> largest_of(const Operator& op, const Case& test,
                             const std::vector<Port>& inputs) {
  std::vector<Dims> usual;
  std::vector<Dims> larger;
  InputDescs descs;
  for (const Port& input : inputs) {
    usual.push_back(input.shape);
    Dims& shape = larger.emplace_back(input.shape);
    if (!shape.empty() && !usual[0].empty() && shape[0] == usual[0][0]) shape[0] = 2 * shape[0] + 1;
    descs.emplace_back(TensorDesc(input.dtype, shape));
  }
  try {
    op.bind(descs, test.attributes);
    return larger;
  } catch (const Error&) {
    return usual;
  }
}

// In the type that the creator asks for, or else the spec's.
Field attribute_field(const OpSpec& spec, const CreatorInfo& creator, const std::string& name,
                      const Attribute& value) {
  const AttributeSpec* declared = find_named(spec.attributes, name);
  if (declared == nullptr) return make_field(name, value);
  const FieldInfo* wanted = find_named(creator.fields, name);
  return make_field(name, convert_attribute(*declared, value),
                    wanted != nullptr ? wanted->type : field_type_for(declared->dtype));
}

std::optional<std::vector<Field>> through_the_parser(const std::vector<Field>& fields,
                                                     const CreatorInfo& creator) {
  Attributes attributes;
  // The parser passes one string as it does a list of one.
  const auto meaning = [](const Field& field) {
    return field.type == FieldType::character ? strings_of(field.view()) : value_of(field.view());
  };
  for (const Field& field : fields) attributes[field.name] = meaning(field);
  const ParsedFields parsed = parse_fields(creator.fields, attributes);
  const auto is_same = [&](const Field& field) { return meaning(field) == attributes[field.name]; };
  // That a field is dropped is the plugin's fault, and shows in its results.
  const auto is_dropped = [](const Distortion& one) {
    return one.kind == Distortion::Kind::dropped;
  };
  if (std::ranges::all_of(parsed.fields, is_same) &&
      std::ranges::all_of(parsed.distortions, is_dropped))
    return parsed.fields;
  return std::nullopt;
}

}  // namespace

CaseCall::CaseCall(const Operator& op, const Case& test, const CreatorInfo& creator)
    : inputs(inputs_of(op.spec(), test)), largest_inputs(largest_of(op, test, inputs)) {
  const OpSpec& spec = op.spec();
  if (needs_plugin_v3(spec) && creator.interface != Interface::v3)
    fail(ErrorKind::unavailable,
         "IPluginV2 has neither shape inputs nor sizes that depend on data");
  Attributes attributes = test.attributes;
  for (const AttributeSpec* input : shape_inputs_of(spec)) {
    const auto given = attributes.extract(input->name);
    if (!given) continue;
    const Attribute values = convert_attribute(*input, given.mapped());
    shape_inputs.push_back(input->shape ? Dims(values.as_ints()) : Dims{values.as_int()});
  }
  bool has_gap = false;
  for (std::size_t i = 0; i < spec.outputs.size(); ++i) {
    const TensorSpec& output = spec.outputs[i];
    const bool is_wanted = !output.optional || find_named(test.outputs, output.name) != nullptr;
    if (is_wanted && output.optional && has_gap)
      fail(ErrorKind::unavailable, "TensorRT can leave out only the last optional outputs");
    has_gap |= !is_wanted;
    if (is_wanted) outputs.push_back(i);
  }

  const auto add_extra = [&](std::string_view name, const Attribute& value) {
    if (find_named(creator.fields, name) != nullptr && find_named(spec.attributes, name) == nullptr)
      fields.push_back(make_field(std::string(name), value));
  };
  for (const auto& [name, value] : attributes) {
    fields.push_back(attribute_field(spec, creator, name, value));
    add_extra(shape_field(name), std::vector(value.shape().begin(), value.shape().end()));
  }
  add_extra(kOutputCountField, outputs.size());
  if (test.in_place) add_extra(kInPlaceField, 1);
  parsed_fields = through_the_parser(fields, creator);
}

}  // namespace opwright::tensorrt
