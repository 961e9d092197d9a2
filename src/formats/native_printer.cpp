#include <fmt/format.h>

#include <cmath>

#include "formats/dialects.hpp"
#include "formats/spec_file.hpp"

namespace opwright {
namespace {

using yaml::Node;

Node text(std::string_view value) { return {Node::Kind::scalar, std::string(value)}; }
Node bare(std::string value) {
  return {.kind = Node::Kind::scalar, .text = std::move(value), .is_bare = true};
}

// A map that leaves out what is empty.
struct Map : Node {
  Map() : Node{Kind::map} {}
  void set(const std::string& key, Node value) { entries.push_back({key, std::move(value)}); }
  void set_if_any(const std::string& key, Node value) {
    if (!value.text.empty() || !value.items.empty() || !value.entries.empty())
      set(key, std::move(value));
  }
};

Node on_one_line(Node node) {
  node.is_inline = true;
  return node;
}

Node node_of(std::int64_t value) { return bare(fmt::to_string(value)); }

// YAML 1.1 takes 1e-05 for a string, and 1.0e-05 for a number.
Node node_of(double value) {
  std::string digits = fmt::to_string(value);
  if (!std::isfinite(value)) return bare(std::isnan(value) ? ".nan" : value > 0 ? ".inf" : "-.inf");
  if (digits.find('.') == std::string::npos)
    digits.insert(std::min(digits.find('e'), digits.size()), ".0");
  return bare(digits);
}

Node node_of(const std::string& value) { return text(value); }
Node node_of(DType dtype) { return text(to_string(dtype)); }
Node node_of(Format format) { return text(to_string(format)); }
Node node_of(const Rule& rule) { return text(to_string(rule.expr)); }

Node node_of(const Extent& extent) {
  const bool is_number = extent.kind == Extent::Kind::value && extent.expr.integer();
  return is_number ? bare(to_string(extent)) : text(to_string(extent));
}

Node node_of(const Attribute& attribute);
Node node_of(const Combination& combination);
Node node_of(const OpSpec& spec);

template <typename Items>
Node list_of(const Items& items) {
  Node list{Node::Kind::list};
  for (const auto& item : items) list.items.push_back(node_of(item));
  return list;
}

template <typename Items>
Node row_of(const Items& items) {
  return on_one_line(list_of(items));
}

Node node_of(const Attribute& attribute) {
  Node value = std::visit(
      []<typename T>(const T& held) {
        if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>)
          return node_of(held);
        else
          return row_of(held);
      },
      attribute.value());
  if (attribute.shape().size() < 2) return value;
  Map tensor;
  tensor.set("shape", row_of(attribute.shape()));
  tensor.set("value", std::move(value));
  return on_one_line(tensor);
}

Node node_of(const Combination& combination) {
  Map types;
  for (const TensorType& type : combination) {
    types.set(type.name,
              type.format == Format::linear
                  ? node_of(type.dtype)
                  : text(fmt::format("{}:{}", to_string(type.dtype), to_string(type.format))));
  }
  return on_one_line(types);
}

void add_form(Map& map, const Form& form) {
  if (form.when) map.set("when", node_of(*form.when));
  map.set_if_any("like", text(form.like));
  if (form.shape) map.set("shape", row_of(*form.shape));
  if (form.formats != Form().formats) map.set("formats", row_of(form.formats));
  if (form.channel_axis != Form().channel_axis) map.set("channel_axis", node_of(form.channel_axis));
}

Node node_of(const TensorSpec& tensor) {
  Map map;
  map.set_if_any("type", text(tensor.type_variable));
  map.set_if_any("type",
                 tensor.dtypes.size() == 1 ? node_of(tensor.dtypes[0]) : row_of(tensor.dtypes));
  map.is_inline = tensor.forms.size() == 1 && !tensor.forms[0].when;
  if (map.is_inline) {
    add_form(map, tensor.forms[0]);
  } else {
    Node alternatives{Node::Kind::list};
    for (const Form& form : tensor.forms) {
      Map alternative;
      add_form(alternative, form);
      alternatives.items.push_back(on_one_line(alternative));
    }
    map.set("one_of", alternatives);
  }
  if (tensor.optional) map.set("optional", bare("true"));
  map.set_if_any("in_place", text(tensor.in_place));
  if (tensor.variadic) map.set("variadic", bare("true"));
  if (tensor.at_most) map.set("at_most", node_of(*tensor.at_most));
  map.set_if_any("type_from", text(tensor.type_from));
  map.set_if_any("as", text(tensor.member));
  map.set_if_any("doc", text(tensor.doc));
  return map;
}

Node node_of(const TypeVariable& variable) { return row_of(variable.dtypes); }

Node node_of(const AttributeSpec& attribute) {
  Map map;
  map.set("type", attribute.dtype ? node_of(*attribute.dtype) : text("string"));
  if (attribute.shape) map.set("shape", row_of(*attribute.shape));
  if (attribute.min)
    map.set(attribute.min->exclusive ? "above" : "min", node_of(attribute.min->value));
  if (attribute.max)
    map.set(attribute.max->exclusive ? "below" : "max", node_of(attribute.max->value));
  map.set_if_any("values", row_of(attribute.values));
  if (attribute.default_value) map.set("default", node_of(*attribute.default_value));
  if (attribute.from_shape) map.set("from_shape", node_of(*attribute.from_shape));
  if (attribute.optional) map.set("optional", bare("true"));
  map.set_if_any("as", text(attribute.member));
  map.set_if_any("doc", text(attribute.doc));
  return on_one_line(map);
}

Node node_of(const ConfigAttribute& setting) {
  if (setting.choices.size() == 1) return node_of(setting.choices[0]);
  Map map;
  map.set_if_any("one_of", row_of(setting.choices));
  map.set_if_any("shape", row_of(setting.random_shape));
  return on_one_line(map);
}

Node node_of(const ConfigInput& input) {
  Map map;
  map.set("shape", row_of(input.shape));
  if (input.values) map.set("value", node_of(*input.values));
  return on_one_line(map);
}

Node node_of(const TritonArgument& argument) { return node_of(argument.value); }
Node node_of(const Config& config);

template <typename Item>
Node map_of(const std::vector<Item>& items) {
  Map map;
  for (const Item& item : items) map.set(item.name, node_of(item));
  return map;
}

Node node_of(const Config& config) {
  Map map;
  map.set_if_any("types", node_of(config.types));
  map.set_if_any("inputs", map_of(config.inputs));
  map.set_if_any("attributes", map_of(config.attributes));
  return map;
}

Node node_of(const TritonKernel& kernel) {
  Node configs{Node::Kind::list};
  for (const Attributes& config : kernel.configs) {
    Map values;
    for (const auto& [name, value] : config) values.set(name, node_of(value));
    configs.items.push_back(on_one_line(values));
  }
  Map map;
  map.set("file", text(kernel.file));
  map.set("function", text(kernel.function));
  map.set("grid", row_of(kernel.grid));
  map.set_if_any("arguments", map_of(kernel.arguments));
  if (kernel.specialized != names_of(kernel.arguments))
    map.set("specialize", row_of(kernel.specialized));
  map.set("configs", configs);
  return map;
}

Node node_of(const SpecTests& tests) {
  Map tolerances;
  for (const SpecTolerance& tolerance : tests.tolerances) {
    Map limits;
    if (tolerance.absolute) limits.set("absolute", node_of(*tolerance.absolute));
    if (tolerance.relative) limits.set("relative", node_of(*tolerance.relative));
    tolerances.set(std::string(tolerance.dtype ? to_string(*tolerance.dtype) : "default"),
                   on_one_line(limits));
  }
  Map map;
  map.set_if_any("tolerances", tolerances);
  map.set_if_any("golden_file", text(tests.golden_file));
  map.set_if_any("reference_script", text(tests.reference_script));
  map.set_if_any("configs", map_of(tests.configs));
  return map;
}

Node node_of(const OpSpec& spec) {
  std::vector<AttributeSpec> attributes;
  std::vector<AttributeSpec> shape_inputs;
  for (const AttributeSpec& attribute : spec.attributes)
    (attribute.is_shape_input ? shape_inputs : attributes).push_back(attribute);
  Map map;
  map.set("name", text(spec.name));
  map.set_if_any("doc", text(spec.doc));
  map.set("version", text(spec.version));
  map.set_if_any("namespace", text(spec.name_space));
  map.set_if_any("domain", text(spec.domain));
  map.set_if_any("interface", text(spec.interface));
  map.set_if_any("kernel", text(spec.kernel));
  map.set_if_any("batch", text(spec.batch));
  map.set_if_any("types", map_of(spec.types));
  map.set_if_any("inputs", map_of(spec.inputs));
  map.set_if_any("shape_inputs", map_of(shape_inputs));
  map.set_if_any("outputs", map_of(spec.outputs));
  map.set_if_any("combinations", list_of(spec.combinations));
  map.set_if_any("attributes", map_of(attributes));
  map.set_if_any("require", list_of(spec.rules));
  if (spec.triton) map.set("triton", node_of(*spec.triton));
  map.set_if_any("tests", node_of(spec.tests));
  return map;
}

}  // namespace

std::string print_specs(const std::vector<OpSpec>& specs) {
  Map root;
  root.set("opwright", node_of(std::int64_t{kNativeRevision}));
  if (specs.size() == 1) {
    for (const yaml::Entry& entry : node_of(specs[0]).entries) root.entries.push_back(entry);
  } else {
    root.set("operators", list_of(specs));
  }
  return yaml::print(root);
}

}  // namespace opwright
