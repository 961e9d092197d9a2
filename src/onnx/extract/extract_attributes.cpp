#include <fmt/ranges.h>

#include <algorithm>

#include "onnx/extract/extract_parts.hpp"
#include "onnx/infer/attribute_values.hpp"
#include "onnx/io/standard.hpp"
#include "spec/plugin_fields.hpp"

namespace opwright::onnx {
namespace {

using Kind = Attribute::Kind;
using Examples = std::vector<const Attribute*>;

// Nothing for what would not read well as a default: a tensor, which is weights more often than a
// setting, or a string that is really bytes.
std::optional<opwright::Attribute> setting_of(const Attribute& attribute) {
  const auto is_printable = [](char c) { return c >= ' ' && c <= '~'; };
  const auto is_text = [&](const std::string& text) {
    return std::ranges::all_of(text, is_printable);
  };
  if (!is_text(attribute.string.value_or("")) || !std::ranges::all_of(attribute.strings, is_text))
    return std::nullopt;
  return plain_value_of(attribute);
}

// The type and shape of one example. Nothing if a spec has no such attribute.
std::optional<AttributeSpec> declaration_of(const Attribute& attribute) {
  AttributeSpec spec{.name = attribute.name};
  const Kind kind = attribute.kind;
  if (kind == Kind::integer || kind == Kind::integers) spec.dtype = DType::int64;
  if (kind == Kind::real || kind == Kind::reals) spec.dtype = DType::float32;
  if (kind == Kind::integers || kind == Kind::reals || kind == Kind::strings) spec.shape = Shape(1);
  if (kind == Kind::tensor && attribute.tensor) {
    spec.dtype = dtype_of(attribute.tensor->type);
    if (!attribute.tensor->dims.empty()) spec.shape = Shape(attribute.tensor->dims.size());
  }
  if (!spec.dtype && kind != Kind::string && kind != Kind::strings) return std::nullopt;
  if (spec.dtype == DType::float8_e4m3fn || spec.dtype == DType::float8_e5m2) return std::nullopt;
  return spec;
}

// Makes `spec` take the values of `other` too, as far as one declaration can.
void widen(AttributeSpec& spec, const AttributeSpec& other) {
  if (!spec.dtype || !other.dtype) {
    // A string takes a single number as its text.
    if (!spec.shape && !other.shape) spec.dtype.reset();
    // A list of strings takes a single one.
    if (!spec.dtype && !other.dtype && other.shape) spec.shape = other.shape;
    return;
  }
  if (spec.shape != other.shape) spec.shape = Shape{parse_extent("...")};
  if (spec.dtype == other.dtype) return;
  const bool is_double = spec.dtype == DType::float64 || other.dtype == DType::float64;
  const bool is_integer = spec.is_integer() && other.is_integer();
  spec.dtype = is_double ? DType::float64 : is_integer ? DType::int64 : DType::float32;
}

void add_values(AttributeSpec& spec, const Examples& examples) {
  constexpr std::size_t kMostShown = 8;
  constexpr std::size_t kLongest = 200;
  Names shown;
  for (const Attribute* example : examples) {
    const std::optional<opwright::Attribute> setting = setting_of(*example);
    if (!setting || to_string(*setting).size() > kLongest) return;
    if (std::ranges::count(shown, to_string(*setting)) == 0) shown.push_back(to_string(*setting));
    if (shown.size() > kMostShown) return;
  }
  // Nodes that leave it out mean some other value, which the model does not show.
  if (shown.size() == 1 && !spec.optional) {
    spec.default_value = setting_of(*examples.front());
  } else {
    spec.doc = fmt::format("The model gives {}.", fmt::join(shown, "; "));
  }
}

// In the order of their first use.
Names attribute_names(const std::vector<Use>& uses) {
  Names names;
  for (const Use& use : uses) {
    for (const Attribute& attribute : use.node.attributes) {
      if (std::ranges::count(names, attribute.name) == 0 && !is_tool_attribute(attribute.name))
        names.push_back(attribute.name);
    }
  }
  return names;
}

// Whether `name` is a list of numbers, and `NAME_shape` gives it several axes that it fills.
bool is_flat_tensor(const Node& node, const std::string& name) {
  const Attribute* list = node.find(name);
  if (list == nullptr || (list->kind != Kind::integers && list->kind != Kind::reals)) return false;
  const Ints dims = node.integers(shape_field(name));
  return dims.size() > 1 && std::ranges::min(dims) >= 0 &&
         product(SymbolicSizes(dims.begin(), dims.end())).number() ==
             std::ssize(list->integers) + std::ssize(list->reals);
}

// Only the type and the shape are restored, since a spec never shows a tensor's values.
void restore_tensor(std::vector<Use>& uses, const std::string& name) {
  const std::string field = shape_field(name);
  const auto has_other_meaning = [&](const Use& use) {
    return use.node.find(field) != nullptr && !is_flat_tensor(use.node, name);
  };
  if (std::ranges::any_of(uses, has_other_meaning)) return;
  for (Use& use : uses) {
    if (use.node.find(field) == nullptr) continue;
    const Type type = use.node.find(name)->kind == Kind::reals ? Type::float32 : Type::int64;
    use.node.set_tensor(name, {.type = type, .dims = use.node.integers(field)}).erase(field);
  }
}

}  // namespace

void extract_attributes(std::vector<Use>& uses, OpSpec& spec, Names& notes) {
  for (const std::string& name : attribute_names(uses)) restore_tensor(uses, name);
  for (const std::string& name : attribute_names(uses)) {
    Examples examples;
    for (const Use& use : uses) {
      if (const Attribute* found = use.node.find(name)) examples.push_back(found);
    }
    std::optional<AttributeSpec> attribute = declaration_of(*examples.front());
    if (!attribute) {
      notes.push_back(fmt::format("attribute '{}' is left out: a spec cannot hold this one ({})",
                                  name, to_string(examples.front()->kind)));
      continue;
    }
    const auto is_alike = [&](const Attribute* other) {
      return declaration_of(*other) == attribute;
    };
    const bool is_uniform = std::ranges::all_of(examples, is_alike);
    attribute->optional = examples.size() < uses.size();
    if (is_uniform) {
      add_values(*attribute, examples);
    } else {
      for (const Attribute* example : examples)
        widen(*attribute, declaration_of(*example).value_or(*attribute));
      notes.push_back(fmt::format(
          "the nodes disagree on the type of attribute '{}'; the spec has the widest", name));
    }
    spec.attributes.push_back(std::move(*attribute));
  }
}

}  // namespace opwright::onnx
