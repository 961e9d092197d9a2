#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "opwright/dims.hpp"

namespace opwright {

/// The value of an attribute or a tunable. Binding converts it to the kind that the spec declares.
/// Copies of an array share its elements, so weights are cheap to pass around.
class Attribute {
 public:
  using Value = std::variant<std::int64_t, double, std::string, std::vector<std::int64_t>,
                             std::vector<double>, std::vector<std::string>>;

  Attribute() = default;
  Attribute(std::integral auto value) : value_(static_cast<std::int64_t>(value)) {}
  Attribute(std::floating_point auto value) : value_(static_cast<double>(value)) {}
  Attribute(std::string value) : value_(std::move(value)) {}
  Attribute(const char* value) : value_(std::string(value)) {}
  /// An array, or with `shape` a row-major tensor.
  Attribute(std::vector<std::int64_t> values, Dims shape = {});
  Attribute(std::vector<double> values, Dims shape = {});
  Attribute(std::vector<std::string> values);

  const Value& value() const { return array_ ? *array_ : value_; }
  /// Rank 0 for a number or a string.
  const Dims& shape() const { return shape_; }

  /// Each refuses a value of another kind, except that `as_float` takes an integer.
  std::int64_t as_int() const;
  double as_float() const;
  const std::string& as_string() const;
  const std::vector<std::int64_t>& as_ints() const;
  const std::vector<double>& as_floats() const;
  const std::vector<std::string>& as_strings() const;

  friend bool operator==(const Attribute& a, const Attribute& b) {
    return a.shape_ == b.shape_ && ((a.array_ && a.array_ == b.array_) || a.value() == b.value());
  }

 private:
  Value value_;
  std::shared_ptr<const Value> array_;
  Dims shape_;
};

std::string to_string(const Attribute& attribute);

using Attributes = std::map<std::string, Attribute, std::less<>>;

}  // namespace opwright
