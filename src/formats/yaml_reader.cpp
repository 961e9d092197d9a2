#include "formats/yaml_reader.hpp"

#include <cmath>
#include <limits>

#include "core/text.hpp"
#include "spec/attribute_values.hpp"

namespace opwright {
namespace {

// Names are looked up one by one, so this keeps reading quick.
constexpr std::size_t kMostEntries = 1024;

std::string describe(const yaml::Node& node) {
  if (node.is_scalar()) return fmt::format("'{}'", node.text);
  return node.is_list() ? "a list" : node.is_map() ? "a map" : "nothing";
}

template <typename T>
std::span<const T> limited(const std::vector<T>& all, Location location, Diagnostics& diagnostics) {
  if (all.size() <= kMostEntries) return all;
  diagnostics.error(location, "more than the limit of {} entries", kMostEntries);
  return {};
}

}  // namespace

const yaml::Node* Fields::operator[](std::string_view key) const {
  const auto found = values.find(key);
  return found == values.end() ? nullptr : found->second;
}

std::span<const yaml::Entry> YamlReader::entries(const yaml::Node* node) const {
  if (node == nullptr) return {};
  if (node->is_scalar() || !node->items.empty())
    diagnostics.error(node->location, "expected a map, but found {}", describe(*node));
  return limited(node->entries, node->location, diagnostics);
}

std::span<const yaml::Node> YamlReader::items(const yaml::Node* node) const {
  if (node == nullptr) return {};
  if (node->is_scalar()) return {node, 1};
  if (!node->entries.empty()) diagnostics.error(node->location, "expected a list, but found a map");
  return limited(node->items, node->location, diagnostics);
}

Fields YamlReader::fields(const yaml::Node* node, const std::vector<std::string>& keys) const {
  Fields result;
  for (const auto& [key, value, location] : entries(node)) {
    if (std::ranges::count(keys, key) > 0) {
      result.values[key] = &value;
      continue;
    }
    const std::optional<std::string> near = nearest_name(key, keys);
    const bool is_misspelt = near && node->find(*near) == nullptr;
    // Reading it as the key that was meant spares the reader errors that would only follow.
    if (is_misspelt) result.values[*near] = &value;
    const Severity severity = is_misspelt ? Severity::error : unknown_keys_;
    diagnostics.add(
        severity, location,
        fmt::format("unknown key '{}'{}{}", key, severity == Severity::warning ? " is ignored" : "",
                    suggestion(key, keys)));
  }
  return result;
}

void YamlReader::require(const Fields& fields, const std::vector<std::string>& keys,
                         std::string_view owner, Location location) const {
  for (const std::string& key : keys) {
    if (fields[key] == nullptr) diagnostics.error(location, "{} needs the key '{}'", owner, key);
  }
}

std::optional<std::string> YamlReader::text(const yaml::Node* node) const {
  if (node == nullptr) return std::nullopt;
  if (node->is_scalar()) return node->text;
  diagnostics.error(node->location, "expected one value, but found {}", describe(*node));
  return std::nullopt;
}

std::optional<std::int64_t> YamlReader::integer(const yaml::Node* node, std::int64_t min,
                                                std::int64_t max) const {
  if (node == nullptr) return std::nullopt;
  const std::optional<std::int64_t> number = parse_int(node->text);
  if (number && *number >= min && *number <= max) return number;
  diagnostics.error(node->location, "expected an integer from {} to {}, but found {}", min, max,
                    describe(*node));
  return std::nullopt;
}

std::int64_t YamlReader::extent(const yaml::Node* node) const {
  return integer(node, 0, std::numeric_limits<int>::max()).value_or(1);
}

std::optional<double> YamlReader::tolerance(const yaml::Node* node) const {
  if (node == nullptr) return std::nullopt;
  const std::optional<double> number = parse_float(node->text);
  if (number && std::isfinite(*number) && *number >= 0) return number;
  diagnostics.error(node->location, "a tolerance is a number that is not negative, but found {}",
                    describe(*node));
  return std::nullopt;
}

bool YamlReader::flag(const yaml::Node* node) const {
  if (node == nullptr) return false;
  const std::string word = lower_case(node->text);
  if (word == "true" || word == "yes") return true;
  if (word != "false" && word != "no")
    diagnostics.error(node->location, "expected true or false, but found {}", describe(*node));
  return false;
}

std::optional<std::size_t> YamlReader::choice(std::string_view name, Location location,
                                              std::string_view what,
                                              const std::vector<std::string>& choices) const {
  const auto found = std::ranges::find(choices, lower_case(trim(name)), lower_case);
  if (found != choices.end()) return found - choices.begin();
  diagnostics.error(location, "unknown {} '{}'{}", what, name, suggestion(name, choices));
  return std::nullopt;
}

std::optional<DType> YamlReader::dtype(std::string_view name, Location location) const {
  const auto position = choice(name, location, "type", dtype_names());
  return position ? std::optional(static_cast<DType>(*position)) : std::nullopt;
}

std::optional<DType> YamlReader::dtype(const yaml::Node* node) const {
  const auto name = text(node);
  return name ? dtype(*name, node->location) : std::nullopt;
}

std::optional<Format> YamlReader::format(std::string_view name, Location location) const {
  const auto position = choice(name, location, "format", format_names());
  return position ? std::optional(static_cast<Format>(*position)) : std::nullopt;
}

bool YamlReader::attribute_type(std::string_view name, Location location, const char* string_type,
                                AttributeSpec& attribute) const {
  std::vector<std::string> types = dtype_names();
  types.emplace_back(string_type);
  const auto type = choice(name, location, "type", types);
  if (type) attribute.dtype = parse_dtype(types[*type]);
  return type.has_value();
}

std::string YamlReader::interface(const yaml::Node* node) const {
  const auto name = text(node);
  const auto position =
      name ? choice(*name, node->location, "interface", interface_names()) : std::nullopt;
  return position ? interface_names()[*position] : "";
}

std::optional<TensorType> YamlReader::tensor_type(const std::string& tensor, std::string_view text,
                                                  Location location) const {
  const std::size_t colon = text.find(':');
  const auto type = dtype(text.substr(0, colon), location);
  const auto layout =
      colon == std::string_view::npos ? Format::linear : format(text.substr(colon + 1), location);
  if (!type || !layout) return std::nullopt;
  return TensorType{tensor, *type, *layout, location};
}

std::optional<Attribute> YamlReader::value(const yaml::Node* node, const AttributeSpec& attribute,
                                           const Dims& shape) const {
  if (node == nullptr) return std::nullopt;
  if (!attribute.dtype && attribute.shape) {
    std::vector<std::string> texts;
    for (const yaml::Node& item : items(node)) append(texts, text(&item));
    return texts;
  }
  std::optional<std::string> written;
  if (node->is_list() && attribute.dtype) {
    written.emplace();
    for (const yaml::Node& item : node->items) {
      const auto piece = text(&item);
      if (!piece) return std::nullopt;
      *written += (&item == node->items.data() ? "" : ",") + *piece;
    }
  } else {
    written = text(node);
  }
  if (!written) return std::nullopt;
  return attempt(node->location, "", [&]() -> Attribute {
    Attribute flat = convert_attribute(attribute, *written);
    if (flat.shape().empty()) return flat;
    if (attribute.is_integer()) return {flat.as_ints(), shape};
    return {flat.as_floats(), shape};
  });
}

std::optional<Attribute> YamlReader::element(const yaml::Node* node,
                                             const AttributeSpec& attribute) const {
  return value(node, {.name = attribute.name, .dtype = attribute.dtype});
}

}  // namespace opwright
