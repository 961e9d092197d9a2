#include <array>

#include "core/text.hpp"
#include "formats/dialects.hpp"
#include "formats/plugin_config.hpp"
#include "formats/plugin_config_ranges.hpp"

namespace opwright {
namespace plugin_config {
namespace {

using yaml::Entry;
using yaml::Node;

class VersionReader : YamlReader {
 public:
  VersionReader(const YamlReader& reader, const Node& block, OpSpec spec)
      : YamlReader(reader),
        spec_(std::move(spec)),
        field_(fields(&block, {"interface",
                               "inputs",
                               "outputs",
                               "input_dims",
                               "input_dim_constraints",
                               "input_dim_range",
                               "supported_input_types",
                               "output_dims",
                               "attributes",
                               "attribute_types",
                               "attribute_length",
                               "attribute_dims",
                               "attribute_dim_range",
                               "attribute_options",
                               "attribute_constraints",
                               "attributes_required",
                               "abs_tol",
                               "rel_tol",
                               "fp16_atol",
                               "fp16_rtol",
                               "bf16_atol",
                               "bf16_rtol",
                               "golden_io_path",
                               "golden_reference_script",
                               "configs"})) {}

  OpSpec read() && {
    if (field_["interface"] != nullptr) spec_.interface = interface(field_["interface"]);
    declare(spec_.inputs, "inputs");
    declare(spec_.outputs, "outputs");
    declare(spec_.attributes, "attributes");
    read_input_shapes();
    read_combinations();
    read_attributes(*this, field_, spec_);
    for (const char* key : {"attribute_constraints", "input_dim_constraints"}) {
      for (const Node& item : items(field_[key]))
        append(spec_.rules, read_expression(*this, spec_, &item));
    }
    read_output_shapes();
    check_type_ids();
    read_tests(*this, field_, spec_);
    return std::move(spec_);
  }

 private:
  template <typename Item>
  void declare(std::vector<Item>& declared, std::string_view key) {
    for (const Node& item : items(field_[key])) {
      if (const auto name = text(&item))
        declared.push_back({.name = *name, .location = item.location});
    }
  }

  std::vector<NamedNode> of_inputs(const Node* map) const {
    return by_name(*this, map, names_of(spec_.inputs), "input");
  }

  void read_input_shapes() {
    for (const NamedNode& rank : of_inputs(field_["input_dims"])) {
      if (const auto count = integer(&rank.value, 0, kHighestRank))
        spec_.inputs[rank.position].forms[0].shape = Shape(*count);
    }
    for (const NamedNode& limits : of_inputs(field_["input_dim_range"])) {
      TensorSpec& input = spec_.inputs[limits.position];
      const Range range = read_range(*this, limits.value);
      std::optional<Shape>& shape = input.forms[0].shape;
      if (!shape) shape = Shape(std::min<std::size_t>(range.size(), kHighestRank));
      limit_extents(*this, input.name, true, *shape, range, limits.location, spec_.rules);
    }
  }

  // A map of labelled combinations, or a list of such maps.
  void read_combinations() {
    const Node* node = field_["supported_input_types"];
    if (node == nullptr) return;
    for (const Node& group : node->is_list() ? items(node) : std::span(node, 1)) {
      for (const Entry& labelled : entries(&group)) {
        Combination& combination = spec_.combinations.emplace_back();
        for (const NamedNode& type : of_inputs(&labelled.value)) {
          if (const auto found = dtype(&type.value))
            combination.push_back(
                {spec_.inputs[type.position].name, *found, Format::linear, type.location});
        }
      }
    }
  }

  std::string without_typographic_quotes(std::string written, Location location) const {
    for (const std::string_view quote : {"\u201C", "\u201D"}) {
      const std::size_t at = written.find(quote);
      if (at == std::string::npos) continue;
      written.erase(at, quote.size());
      diagnostics.warn(
          location, "typographic quotes are part of the value; assuming that plain ones are meant");
    }
    return written;
  }

  void read_output_shapes() {
    for (const auto& [position, value, location] :
         by_name(*this, field_["output_dims"], names_of(spec_.outputs), "output")) {
      Shape& shape = spec_.outputs[position].forms[0].shape.emplace();
      spec_.outputs[position].forms[0].location = value.location;
      const std::string written =
          without_typographic_quotes(text(&value).value_or(""), value.location);
      for (const std::string_view piece : split(written, ',')) {
        const auto extent = parse_int(piece) == -1
                                ? std::nullopt
                                : read_expression(*this, spec_, piece, value.location);
        shape.push_back(extent ? Extent{Extent::Kind::value, extent->expr, value.location}
                               : Extent());
      }
    }
    for (const TensorSpec& output : spec_.outputs) {
      if (output.forms[0].shape) continue;
      diagnostics.warn(
          output.location,
          "output '{}' has no 'output_dims'; assuming that the plugin's code gives its shape",
          output.name);
    }
  }

  // By convention, `type_id` holds the TensorRT DataType of the tensors.
  void check_type_ids() const {
    constexpr std::array<std::pair<int, DType>, 5> kTypeIds = {{{0, DType::float32},
                                                                {1, DType::float16},
                                                                {2, DType::int8},
                                                                {3, DType::int32},
                                                                {7, DType::bfloat16}}};
    const AttributeSpec* attribute = find_named(spec_.attributes, "type_id");
    if (attribute == nullptr || spec_.combinations.empty()) return;
    for (const std::pair<int, DType>& id : kTypeIds) {
      const auto has_type = [&](const Combination& types) {
        return std::ranges::count(types, id.second, &TensorType::dtype) > 0;
      };
      if (std::ranges::count(attribute->values, Attribute(id.first)) == 0 ||
          std::ranges::any_of(spec_.combinations, has_type))
        continue;
      diagnostics.warn(attribute->location,
                       "'type_id' allows {} ({}), which no combination has; assuming that the "
                       "combinations are right",
                       id.first, to_string(id.second));
    }
  }

  OpSpec spec_;
  Fields field_;
};

}  // namespace
}  // namespace plugin_config

std::vector<OpSpec> read_plugin_config(const yaml::Node& root, Diagnostics& diagnostics) {
  const YamlReader reader(diagnostics, Severity::warning);
  const Fields field = reader.fields(&root, {"name", "interface", "versions"});
  reader.require(field, {"name", "versions"}, "a PluginConfig file", root.location);
  OpSpec common{.name = reader.text(field["name"]).value_or("?"),
                .interface = reader.interface(field["interface"])};
  std::vector<OpSpec> specs;
  for (const yaml::Entry& version : reader.entries(field["versions"])) {
    common.version = version.key;
    common.location = version.location;
    specs.push_back(plugin_config::VersionReader(reader, version.value, common).read());
  }
  const auto is_tested = [](const OpSpec& spec) { return !spec.tests.configs.empty(); };
  for (const OpSpec& spec : specs) {
    if (is_tested(spec) || std::ranges::none_of(specs, is_tested)) continue;
    diagnostics.warn(
        spec.location,
        "version {} has no configs, though another has; assuming that it is not to be tested",
        spec.version);
  }
  return specs;
}

}  // namespace opwright
