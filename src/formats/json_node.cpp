#include "formats/json_node.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace opwright {

using nlohmann::json;

struct JsonNode::Document {
  std::string origin;
  json root;
};

namespace {

constexpr int kDeepestNesting = 64;

std::string dump(const json& value) {
  return value.dump(-1, ' ', false, json::error_handler_t::replace);
}

std::optional<double> float_of(const json& value) {
  if (value.is_number()) return value.get<double>();
  if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
  return value.is_string() ? parse_float(value.get_ref<const std::string&>()) : std::nullopt;
}

std::optional<std::int64_t> int_of(const json& value) {
  if (value.is_number_integer()) {
    const auto number = value.get<std::int64_t>();
    if (value.is_number_unsigned() && number < 0) return std::nullopt;
    return number;
  }
  if (value.is_string()) {
    if (const auto number = parse_int(value.get_ref<const std::string&>())) return number;
  }
  // 2.0 will do, as long as a double can tell it from its neighbours.
  const double number = float_of(value).value_or(NAN);
  if (std::abs(number) < 0x1p53 && number == std::floor(number)) return std::llround(number);
  return std::nullopt;
}

}  // namespace

JsonNode::JsonNode(std::shared_ptr<const Document> document, const json& value, std::string path)
    : document_(std::move(document)), value_(&value), path_(std::move(path)) {}

JsonNode JsonNode::parse(std::string_view text, const std::string& origin) {
  std::vector<std::set<std::string>> open_objects;
  const auto watch = [&](int depth, json::parse_event_t event, json& value) {
    if (depth > kDeepestNesting) {
      fail(ErrorKind::unreadable, "{}: it is nested more than {} deep", origin, kDeepestNesting);
    }
    if (event == json::parse_event_t::object_start) open_objects.emplace_back();
    if (event == json::parse_event_t::object_end) open_objects.pop_back();
    if (event == json::parse_event_t::key &&
        !open_objects.back().insert(value.get<std::string>()).second) {
      fail(ErrorKind::unreadable, "{}: the key {} stands twice in one object", origin, dump(value));
    }
    return true;
  };
  try {
    const auto document = std::make_shared<Document>(
        Document{origin, json::parse(text, watch, true, /*ignore_comments=*/true)});
    return {document, document->root, ""};
  } catch (const json::exception& error) {
    const std::string_view message = error.what();  // "[json.exception.name] message"
    fail(ErrorKind::unreadable, "{}: {}", origin, message.substr(message.find(' ') + 1));
  }
}

void JsonNode::reject(std::string_view message) const {
  fail(ErrorKind::unreadable, "{}: {}{}{}", document_->origin, path_, path_.empty() ? "" : ": ",
       message);
}

void JsonNode::expect(bool holds, std::string_view kind) const {
  if (holds) return;
  reject(fmt::format("expected {}, but got {}", kind,
                     is_array() ? "a list" : (is_object() ? "an object" : dump(*value_))));
}

JsonNode JsonNode::member(const std::string& key, const json& value) const {
  return {document_, value, path_.empty() ? key : fmt::format("{}.{}", path_, key)};
}

JsonNode JsonNode::item(std::size_t index) const {
  return {document_, (*value_)[index], fmt::format("{}[{}]", path_, index)};
}

bool JsonNode::is_object() const { return value_->is_object(); }
bool JsonNode::is_array() const { return value_->is_array(); }
bool JsonNode::is_string() const { return value_->is_string(); }

JsonNode JsonNode::at(const std::string& key) const {
  const std::optional<JsonNode> found = find(key);
  if (!found) reject(fmt::format("'{}' is missing", key));
  return *found;
}

std::optional<JsonNode> JsonNode::find(const std::string& key) const {
  expect(is_object(), "an object");
  const auto found = value_->find(key);
  if (found == value_->end() || found->is_null()) return std::nullopt;
  return member(key, *found);
}

void JsonNode::allow_keys(const std::vector<std::string>& keys) const {
  for (const auto& [key, value] : members()) {
    if (std::ranges::count(keys, key) == 0) {
      reject(fmt::format("there is no key '{}'{}", key, suggestion(key, keys)));
    }
  }
}

std::vector<std::pair<std::string, JsonNode>> JsonNode::members() const {
  expect(is_object(), "an object");
  std::vector<std::pair<std::string, JsonNode>> found;
  for (const auto& [key, value] : value_->get_ref<const json::object_t&>()) {
    if (!value.is_null()) found.emplace_back(key, member(key, value));
  }
  return found;
}

std::vector<JsonNode> JsonNode::items() const {
  expect(is_array(), "a list");
  std::vector<JsonNode> found;
  found.reserve(value_->size());
  for (std::size_t index = 0; index < value_->size(); ++index) found.push_back(item(index));
  return found;
}

std::string JsonNode::as_string() const {
  expect(is_string(), "a string");
  return value_->get<std::string>();
}

bool JsonNode::as_bool() const {
  const std::int64_t value = int_of(*value_).value_or(-1);
  expect(value == 0 || value == 1, "true or false");
  return value == 1;
}

std::int64_t JsonNode::as_int() const {
  const auto value = int_of(*value_);
  expect(value.has_value(), "a 64-bit integer");
  return value.value_or(0);
}

double JsonNode::as_float() const {
  const auto value = float_of(*value_);
  expect(value.has_value(), "a number");
  return value.value_or(0);
}

// These lists can be long, so only an item that is wrong is given a place.
std::vector<std::int64_t> JsonNode::as_ints() const {
  expect(is_array(), "a list");
  std::vector<std::int64_t> values;
  for (const json& value : *value_) {
    const auto number = int_of(value);
    values.push_back(number ? *number : item(values.size()).as_int());
  }
  return values;
}

std::vector<double> JsonNode::as_floats() const {
  expect(is_array(), "a list");
  std::vector<double> values;
  for (const json& value : *value_) {
    const auto number = float_of(value);
    values.push_back(number ? *number : item(values.size()).as_float());
  }
  return values;
}

Attribute JsonNode::as_attribute() const {
  if (is_string()) return as_string();
  if (!is_array()) return value_->is_number_float() ? Attribute(as_float()) : Attribute(as_int());
  const auto is_int = [](const json& value) { return !value.is_number_float() && int_of(value); };
  if (std::all_of(value_->begin(), value_->end(), is_int)) return as_ints();
  return as_floats();
}

Attributes JsonNode::as_attributes() const {
  Attributes attributes;
  for (const auto& [key, value] : members()) attributes[key] = value.as_attribute();
  return attributes;
}

std::string json_string(const std::string& text) { return dump(text); }

}  // namespace opwright
