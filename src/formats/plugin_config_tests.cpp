// The tolerances, golden sources and configs of a PluginConfig file.

#include <fmt/ranges.h>

#include "core/text.hpp"
#include "formats/plugin_config.hpp"

namespace opwright::plugin_config {
namespace {

using yaml::Entry;
using yaml::Node;

Dims read_dims(const YamlReader& reader, const Node* node) {
  Dims dims;
  const std::string written = reader.text(node).value_or("");
  for (const std::string_view piece : split(written, ',')) {
    const Node extent{Node::Kind::scalar, std::string(piece), {}, {}, node->location};
    dims.push_back(reader.extent(&extent));
  }
  return dims;
}

// A plain list holds alternatives, whereas a list under `value` is one array.
ConfigAttribute read_setting(const YamlReader& reader, const NamedNode& entry,
                             const AttributeSpec& attribute) {
  ConfigAttribute setting{.name = attribute.name, .location = entry.location};
  const Fields field =
      entry.value.is_map() ? reader.fields(&entry.value, {"value", "shape"}) : Fields();
  const Dims shape = read_dims(reader, field["shape"]);
  if (field["value"] != nullptr) {
    append(setting.choices, reader.value(field["value"], attribute, shape));
  } else if (!shape.empty()) {
    setting.random_shape = shape;
  } else if (entry.value.is_scalar() || !entry.value.items.empty()) {
    for (const Node& item : reader.items(&entry.value))
      append(setting.choices, reader.value(&item, attribute));
  } else {
    reader.diagnostics.error(entry.location, "attribute '{}' needs a 'value', a 'shape' or a list",
                             attribute.name);
  }
  return setting;
}

void declare_missing_inputs(const YamlReader& reader, const Node* types, OpSpec& spec) {
  if (types == nullptr) return;
  std::vector<std::string> untyped = names_of(spec.inputs);
  std::erase_if(untyped, [&](const std::string& name) { return types->find(name) != nullptr; });
  for (const Entry& entry : reader.entries(types)) {
    if (find_named(spec.inputs, entry.key) != nullptr || nearest_name(entry.key, untyped)) continue;
    reader.diagnostics.warn(
        entry.location, "input '{}' is not declared; assuming that it is an optional last input",
        entry.key);
    spec.inputs.push_back({.name = entry.key, .optional = true, .location = entry.location});
  }
}

void read_types(const YamlReader& reader, const Node* types, const std::vector<TensorSpec>& tensors,
                std::string_view what, Config& config) {
  for (const auto& [position, value, location] : by_name(reader, types, names_of(tensors), what)) {
    if (const auto dtype = reader.dtype(&value))
      config.types.push_back({tensors[position].name, *dtype, Format::linear, location});
  }
}

Config read_config(const YamlReader& reader, const Entry& entry, OpSpec& spec) {
  const Fields field =
      reader.fields(&entry.value, {"input_types", "output_types", "attribute_options"});
  Config config{.name = entry.key, .location = entry.location};
  declare_missing_inputs(reader, field["input_types"], spec);
  read_types(reader, field["input_types"], spec.inputs, "input", config);
  read_types(reader, field["output_types"], spec.outputs, "output", config);
  for (const NamedNode& setting :
       by_name(reader, field["attribute_options"], names_of(spec.attributes), "attribute")) {
    config.attributes.push_back(read_setting(reader, setting, spec.attributes[setting.position]));
  }

  std::vector<std::string> omitted;
  for (const AttributeSpec& attribute : spec.attributes) {
    if (attribute.is_required() && find_named(config.attributes, attribute.name) == nullptr)
      omitted.push_back(attribute.name);
  }
  if (!omitted.empty() && !config.attributes.empty()) {
    reader.diagnostics.warn(
        entry.location,
        "config '{}' leaves out the required {}; assuming that a golden file has the rest",
        config.name, fmt::join(omitted, ", "));
  }
  for (const Config& earlier : spec.tests.configs) {
    if (earlier.types != config.types || earlier.attributes != config.attributes) continue;
    reader.diagnostics.warn(
        entry.location, "config '{}' is the same as '{}'; assuming that their golden cases differ",
        config.name, earlier.name);
    break;
  }
  return config;
}

// The dialect has no optional inputs, but shows one by typing it nowhere.
void infer_optional_inputs(Diagnostics& diagnostics, OpSpec& spec) {
  const auto is_typed = [&](const TensorSpec& input) {
    return std::ranges::any_of(spec.tests.configs, [&](const Config& config) {
      return find_named(config.types, input.name) != nullptr;
    });
  };
  if (std::ranges::none_of(spec.inputs, is_typed)) return;
  for (auto input = spec.inputs.rbegin(); !is_typed(*input); ++input) {
    diagnostics.warn(input->location,
                     "no config gives input '{}' a type; assuming that it is optional",
                     input->name);
    input->optional = true;
  }
}

}  // namespace

void read_tests(const YamlReader& reader, const Fields& version, OpSpec& spec) {
  SpecTests& tests = spec.tests;
  const auto read_tolerance = [&](std::optional<DType> dtype, const char* absolute,
                                  const char* relative) {
    const SpecTolerance tolerance{dtype, reader.tolerance(version[absolute]),
                                  reader.tolerance(version[relative])};
    if (tolerance.absolute || tolerance.relative) tests.tolerances.push_back(tolerance);
  };
  read_tolerance(std::nullopt, "abs_tol", "rel_tol");
  read_tolerance(DType::float16, "fp16_atol", "fp16_rtol");
  read_tolerance(DType::bfloat16, "bf16_atol", "bf16_rtol");

  tests.golden_file = reader.text(version["golden_io_path"]).value_or("");
  tests.reference_script = reader.text(version["golden_reference_script"]).value_or("");
  if (!tests.golden_file.empty() && !tests.reference_script.empty()) {
    reader.diagnostics.warn(
        version["golden_reference_script"]->location,
        "there is also a golden file; assuming that the script is for what that lacks");
  }

  for (const Entry& entry : reader.entries(version["configs"]))
    tests.configs.push_back(read_config(reader, entry, spec));
  infer_optional_inputs(reader.diagnostics, spec);
  if (!tests.configs.empty() && tests.golden_file.empty() && tests.reference_script.empty()) {
    reader.diagnostics.warn(
        tests.configs.front().location,
        "there is no golden file or reference script; assuming the operator's own reference");
  }
}

}  // namespace opwright::plugin_config
