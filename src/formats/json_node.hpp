// JSON values that know their place, so that every complaint can name it.
#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "opwright/attributes.hpp"

namespace opwright {

/// Every method throws `unreadable` on a value of the wrong kind. Numbers may be in quotes.
class JsonNode {
 public:
  /// `origin` starts each message. Comments are allowed, and a repeated key is not.
  static JsonNode parse(std::string_view text, const std::string& origin);

  /// Throws "origin: cases[3].inputs: message".
  [[noreturn]] void reject(std::string_view message) const;

  bool is_object() const;
  bool is_array() const;
  bool is_string() const;

  JsonNode at(const std::string& key) const;
  std::optional<JsonNode> find(const std::string& key) const;
  /// Refuses any other key, and suggests a near one.
  void allow_keys(const std::vector<std::string>& keys) const;
  std::vector<std::pair<std::string, JsonNode>> members() const;
  std::vector<JsonNode> items() const;

  std::string as_string() const;
  bool as_bool() const;
  std::int64_t as_int() const;
  /// Also from "nan", "inf" and "-inf".
  double as_float() const;
  std::vector<std::int64_t> as_ints() const;
  std::vector<double> as_floats() const;
  /// From a number, a boolean, a string or a list of numbers.
  Attribute as_attribute() const;
  Attributes as_attributes() const;

 private:
  struct Document;
  JsonNode(std::shared_ptr<const Document> document, const nlohmann::json& value, std::string path);
  JsonNode member(const std::string& key, const nlohmann::json& value) const;
  JsonNode item(std::size_t index) const;
  void expect(bool holds, std::string_view kind) const;

  std::shared_ptr<const Document> document_;
  const nlohmann::json* value_;
  std::string path_;
};

/// In quotes, escaped.
std::string json_string(const std::string& text);

}  // namespace opwright
