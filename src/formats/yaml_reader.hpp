// What the dialects' readers share. Each function reports what is wrong and goes on, so that one
// pass finds every problem; a null node stands for a key that is not there.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/limits.hpp"
#include "formats/yaml.hpp"
#include "opwright/error.hpp"
#include "spec/spec.hpp"

namespace opwright {

/// A map whose keys have been checked.
struct Fields {
  const yaml::Node* operator[](std::string_view key) const;

  std::map<std::string, const yaml::Node*, std::less<>> values;
};

class YamlReader {
 public:
  /// `unknown_keys` is for a key that is not near any known one. A misspelt key is an error.
  YamlReader(Diagnostics& diagnostics, Severity unknown_keys)
      : diagnostics(diagnostics), unknown_keys_(unknown_keys) {}

  /// An empty value, `[]` and `{}` all count as either collection.
  std::span<const yaml::Entry> entries(const yaml::Node* node) const;
  /// A scalar counts as a list of one.
  std::span<const yaml::Node> items(const yaml::Node* node) const;
  Fields fields(const yaml::Node* node, const std::vector<std::string>& keys) const;
  /// Reports that `owner`, at `location`, lacks any of `keys` that it does.
  void require(const Fields& fields, const std::vector<std::string>& keys, std::string_view owner,
               Location location) const;

  std::optional<std::string> text(const yaml::Node* node) const;
  std::optional<std::int64_t> integer(const yaml::Node* node, std::int64_t min,
                                      std::int64_t max) const;
  std::int64_t extent(const yaml::Node* node) const;
  std::optional<double> tolerance(const yaml::Node* node) const;
  bool flag(const yaml::Node* node) const;

  /// The position of `name` among `choices`, in any letter case.
  std::optional<std::size_t> choice(std::string_view name, Location location, std::string_view what,
                                    const std::vector<std::string>& choices) const;
  std::optional<DType> dtype(std::string_view name, Location location) const;
  std::optional<DType> dtype(const yaml::Node* node) const;
  std::optional<Format> format(std::string_view name, Location location) const;
  /// Sets the type of `attribute`, if `name` is a type or the dialect's word for a string.
  bool attribute_type(std::string_view name, Location location, const char* string_type,
                      AttributeSpec& attribute) const;
  std::string interface(const yaml::Node* node) const;
  /// As "float16" or "float16:chw2".
  std::optional<TensorType> tensor_type(const std::string& tensor, std::string_view text,
                                        Location location) const;

  /// A scalar or a flat list, as the kind of value that `attribute` takes.
  std::optional<Attribute> value(const yaml::Node* node, const AttributeSpec& attribute,
                                 const Dims& shape = {}) const;
  /// One element of what `attribute` takes.
  std::optional<Attribute> element(const yaml::Node* node, const AttributeSpec& attribute) const;

  /// Calls `read`, and reports its refusal instead of passing it on.
  template <typename Read>
  auto attempt(Location location, std::string_view context, Read&& read) const
      -> std::optional<decltype(read())> {
    try {
      return read();
    } catch (const Error& error) {
      diagnostics.error(location, "{}{}", context, error.what());
      return std::nullopt;
    }
  }

  Diagnostics& diagnostics;

 private:
  Severity unknown_keys_;
};

/// Adds `item` to `items` if there is one.
template <typename T>
void append(std::vector<T>& items, std::optional<T> item) {
  if (item) items.push_back(std::move(*item));
}

}  // namespace opwright
