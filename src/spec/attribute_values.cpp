#include "spec/attribute_values.hpp"

#include <fmt/ranges.h>

#include <cmath>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "opwright/sdk/elements.hpp"

namespace opwright {
namespace {

std::string shown(const Attribute& value) {
  const auto* text = std::get_if<std::string>(&value.value());
  return text != nullptr ? fmt::format("'{}'", *text) : to_string(value);
}

[[noreturn]] void refuse_value(const AttributeSpec& spec, std::string_view wanted,
                               const Attribute& value, std::string_view hint = "") {
  refuse("attribute '{}' must be {}, but {} {}{}", spec.name, wanted, spec.shape ? "holds" : "is",
         shown(value), hint);
}

// Calls `visit` with each element of an array, or once with a single value.
template <typename Visit>
void for_each_element(const Attribute& value, Visit&& visit) {
  if (const auto* integers = std::get_if<std::vector<std::int64_t>>(&value.value())) {
    for (const std::int64_t element : *integers) visit(Attribute(element));
  } else if (const auto* reals = std::get_if<std::vector<double>>(&value.value())) {
    for (const double element : *reals) visit(Attribute(element));
  } else if (const auto* texts = std::get_if<std::vector<std::string>>(&value.value())) {
    for (const std::string& element : *texts) visit(Attribute(element));
  } else {
    visit(value);
  }
}

Attribute parse_element(const AttributeSpec& spec, std::string_view text) {
  const std::string word = lower_case(text);
  if (word == "true" || word == "false") return word == "true";
  if (const auto integer = parse_int(word)) return *integer;
  // YAML spells infinity .inf.
  const bool is_yaml_word = word.ends_with(".inf") || word == ".nan";
  if (const auto real = parse_float(
          is_yaml_word ? word.substr(0, word.size() - 4) + word.substr(word.size() - 3) : word))
    return *real;
  refuse_value(spec, spec.is_integer() ? "an integer" : "a number", std::string(text));
}

template <typename T>
T element_as(const AttributeSpec& spec, const Attribute& element) {
  if constexpr (std::is_integral_v<T>) {
    const auto* real = std::get_if<double>(&element.value());
    if (real == nullptr) return element.as_int();
    if (std::trunc(*real) != *real || std::abs(*real) >= 0x1p63)
      refuse_value(spec, "an integer", element);
    return static_cast<T>(*real);
  } else {
    return element.as_float();
  }
}

// As "1,2" or "[1, 2]".
std::vector<std::string_view> pieces_of(std::string_view list) {
  list = trim(list);
  if (list.starts_with('[') && list.ends_with(']')) list = list.substr(1, list.size() - 2);
  return split(list, ',');
}

Attribute convert_to_strings(const AttributeSpec& spec, const Attribute& value) {
  if (std::holds_alternative<std::vector<std::string>>(value.value())) return value;
  if (const auto* text = std::get_if<std::string>(&value.value())) {
    const std::vector<std::string_view> pieces = pieces_of(*text);
    return std::vector<std::string>(pieces.begin(), pieces.end());
  }
  if (value.shape() != Dims{0}) refuse_value(spec, "a list of strings", value);
  return std::vector<std::string>();
}

template <typename T>
Attribute convert_to(const AttributeSpec& spec, const Attribute& value) {
  // Weights keep their memory.
  if (spec.shape && std::holds_alternative<std::vector<T>>(value.value())) return value;
  std::vector<T> elements;
  const auto add = [&](const Attribute& element) {
    elements.push_back(element_as<T>(spec, element));
  };
  if (const auto* text = std::get_if<std::string>(&value.value())) {
    for (const std::string_view piece : pieces_of(*text)) add(parse_element(spec, piece));
  } else if (std::holds_alternative<std::vector<std::string>>(value.value()) &&
             value.shape() != Dims{0}) {
    refuse_value(spec, spec.is_integer() ? "an integer" : "a number", value);
  } else {
    for_each_element(value, add);
  }
  if (spec.shape) return {std::move(elements), value.shape()};
  if (elements.size() != 1)
    refuse("attribute '{}' takes one value, but has {}", spec.name, elements.size());
  return elements.front();
}

// In the attribute's own type. A double cannot hold every integer, and a runtime passes 0.1 as a
// float32, which is not the double that the spec's 0.1 is.
std::partial_ordering order_of(DType dtype, const Attribute& a, const Attribute& b) {
  if (!is_floating(dtype)) return a.as_int() <=> b.as_int();
  return round_to(dtype, a.as_float()) <=> round_to(dtype, b.as_float());
}

bool fits_type(DType dtype, const Attribute& element) {
  return dispatch_any(dtype, [&]<typename T>(std::type_identity<T>) {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<std::int64_t>(static_cast<T>(element.as_int())) == element.as_int() &&
             (std::is_signed_v<T> || element.as_int() >= 0);
    } else {
      const double real = element.as_float();
      return !std::isfinite(real) || std::isfinite(static_cast<double>(static_cast<T>(real)));
    }
  });
}

bool is_listed(const AttributeSpec& spec, const Attribute& element) {
  return std::ranges::any_of(spec.values, [&](const Attribute& value) {
    return spec.dtype ? std::is_eq(order_of(*spec.dtype, value, element)) : value == element;
  });
}

void check_element(const AttributeSpec& spec, const Attribute& element) {
  if (!spec.values.empty() && !is_listed(spec, element)) {
    const std::vector<std::string> choices = to_strings(spec.values);
    const auto near = spec.dtype ? std::nullopt : nearest_name(element.as_string(), choices);
    refuse_value(spec, fmt::format("one of {}", fmt::join(choices, ", ")), element,
                 near ? fmt::format("; did you mean '{}'?", *near) : "");
  }
  if (!spec.dtype) return;
  const DType dtype = *spec.dtype;
  const auto check_bound = [&](const Bound& bound, std::partial_ordering inside,
                               std::string_view strict, std::string_view loose) {
    const std::partial_ordering order = order_of(dtype, element, bound.value);
    if (order == inside || (std::is_eq(order) && !bound.exclusive)) return;
    refuse_value(spec,
                 fmt::format("{} {}", bound.exclusive ? strict : loose, to_string(bound.value)),
                 element);
  };
  if (spec.min) check_bound(*spec.min, std::partial_ordering::greater, "above", "at least");
  if (spec.max) check_bound(*spec.max, std::partial_ordering::less, "below", "at most");
  if (!fits_type(dtype, element))
    refuse_value(spec, fmt::format("within the range of {}", to_string(dtype)), element);
}

}  // namespace

Attribute convert_attribute(const AttributeSpec& spec, const Attribute& value) {
  if (spec.is_integer()) return convert_to<std::int64_t>(spec, value);
  if (spec.dtype) return convert_to<double>(spec, value);
  if (spec.shape) return convert_to_strings(spec, value);
  if (!value.shape().empty()) refuse_value(spec, "a string", value);
  return to_string(value);
}

Attribute attribute_of(const TensorView& tensor) {
  const auto read = [&]<typename T>(std::vector<T> values) -> Attribute {
    read_elements(tensor, 0, std::span(values));
    return {std::move(values), tensor.shape};
  };
  const std::int64_t count = tensor.element_count();
  return is_floating(tensor.dtype) ? read(std::vector<double>(count))
                                   : read(std::vector<std::int64_t>(count));
}

void check_attribute(const AttributeSpec& spec, const Attribute& value) {
  const auto* reals = std::get_if<std::vector<double>>(&value.value());
  if (reals == nullptr || !spec.values.empty())
    return for_each_element(value, [&](const Attribute& element) { check_element(spec, element); });
  // Weights are many, and one that lies between two finite ones that have passed passes too.
  double low = INFINITY;
  double high = -INFINITY;
  for (const double element : *reals) {
    if (element >= low && element <= high) continue;
    check_element(spec, element);
    if (!std::isfinite(element)) continue;
    low = std::min(low, element);
    high = std::max(high, element);
  }
}

Attributes node_attributes(const OpSpec& spec, Attributes attributes) {
  for (const AttributeSpec& attribute : spec.attributes) {
    if (attribute.varies_by_call()) attributes.erase(attribute.name);
  }
  return attributes;
}

Attributes bind_attributes(const OpSpec& spec, const Attributes& given) {
  Attributes bound;
  for (const auto& [name, value] : given) {
    const AttributeSpec* attribute = find_named(spec.attributes, name);
    if (attribute == nullptr)
      refuse("there is no attribute '{}'{}", name, suggestion(name, names_of(spec.attributes)));
    check_attribute(*attribute, bound[name] = convert_attribute(*attribute, value));
  }
  for (const AttributeSpec& attribute : spec.attributes) {
    if (bound.contains(attribute.name)) continue;
    if (attribute.is_required()) refuse("attribute '{}' is required", attribute.name);
    if (attribute.default_value) bound[attribute.name] = *attribute.default_value;
  }
  return bound;
}

}  // namespace opwright
