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

constexpr std::size_t kDeepestNesting = 64;
constexpr std::size_t kMostValues = 2'000'000;

std::string dump(const json& value) {
  return value.dump(-1, ' ', false, json::error_handler_t::replace);
}

// The library's messages say what it expected, and seldom what the writer did.
std::string_view hint_for(std::string_view rest) {
  if (rest.starts_with("NaN") || rest.starts_with("Infinity"))
    return R"(; write "nan", "inf" and "-inf" in quotes)";
  if (rest.starts_with("\xFF\xFE") || rest.starts_with("\xFE\xFF"))
    return "; save the file as UTF-8, not UTF-16";
  return rest.starts_with("```") ? "; remove the Markdown fence" : "";
}

// Finds what is wrong with a text before any memory is spent on its values. The library's callback
// could do so while it builds them, but takes time in the square of the length of a list.
class Inspector final : public json::json_sax_t {
 public:
  Inspector(std::string_view text, const std::string& origin) : text_(text), origin_(origin) {}

  bool null() override { return count(); }
  bool boolean(bool /*value*/) override { return count(); }
  bool number_integer(std::int64_t /*value*/) override { return count(); }
  bool number_unsigned(std::uint64_t /*value*/) override { return count(); }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return count(); }
  bool string(std::string& /*value*/) override { return count(); }
  bool binary(binary_t& /*value*/) override { return count(); }
  bool start_object(std::size_t /*size*/) override { return open(); }
  bool start_array(std::size_t /*size*/) override { return open(); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(std::string& key) override {
    if (!open_keys_.back().insert(key).second)
      reject(fmt::format("the key {} stands twice in one object", dump(key)));
    return count();
  }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const json::exception& error) override {
    const std::string_view message = error.what();  // "[json.exception.name] message"
    // The message may quote a token of any length.
    reject(fmt::format("{:.300}{}", message.substr(message.find(' ') + 1),
                       hint_for(text_.substr(std::min(position - 1, text_.size())))));
  }

 private:
  [[noreturn]] void reject(std::string_view message) const {
    fail(ErrorKind::unreadable, "{}: {}", origin_, message);
  }

  bool count() {
    if (++values_ > kMostValues)
      reject(fmt::format("it has more than the limit of {} keys and values", kMostValues));
    return true;
  }

  bool open() {
    if (open_keys_.size() == kDeepestNesting)
      reject(fmt::format("it is nested more than the limit of {} deep", kDeepestNesting));
    open_keys_.emplace_back();
    return count();
  }

  bool close() {
    open_keys_.pop_back();
    return true;
  }

  std::string_view text_;
  const std::string& origin_;
  std::vector<std::set<std::string>> open_keys_;
  std::size_t values_ = 0;
};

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
  constexpr bool kAllowComments = true;
  Inspector inspector(text, origin);
  json::sax_parse(text, &inspector, json::input_format_t::json, /*strict=*/true, kAllowComments);
  const auto document = std::make_shared<Document>(
      Document{origin, json::parse(text, nullptr, /*allow_exceptions=*/true, kAllowComments)});
  return {document, document->root, ""};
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
  // Every node below holds a copy, so a long key is cut short.
  return {document_, value, fmt::format("{}{}{:.100}", path_, path_.empty() ? "" : ".", key)};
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
  if (!value_->empty() && value_->front().is_string()) {
    std::vector<std::string> texts;
    for (const JsonNode& item : items()) texts.push_back(item.as_string());
    return texts;
  }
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
