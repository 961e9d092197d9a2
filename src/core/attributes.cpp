#include "opwright/attributes.hpp"

#include <fmt/ranges.h>

#include "core/fail.hpp"

namespace opwright {
namespace {

Dims shape_of(std::int64_t count, Dims shape) {
  if (shape.empty()) return {count};
  if (product(shape) != count)
    refuse("{} values do not fill the shape {}", count, to_string(shape));
  return shape;
}

template <typename T>
const T& expect(const Attribute& attribute, std::string_view kind) {
  const T* value = std::get_if<T>(&attribute.value());
  if (value == nullptr) refuse("expected {}, but got {}", kind, to_string(attribute));
  return *value;
}

}  // namespace

Attribute::Attribute(std::vector<std::int64_t> values, Dims shape)
    : array_(std::make_shared<Value>(std::move(values))),
      shape_(shape_of(std::ssize(as_ints()), std::move(shape))) {}

Attribute::Attribute(std::vector<double> values, Dims shape)
    : array_(std::make_shared<Value>(std::move(values))),
      shape_(shape_of(std::ssize(as_floats()), std::move(shape))) {}

Attribute::Attribute(std::vector<std::string> values)
    : array_(std::make_shared<Value>(std::move(values))), shape_{std::ssize(as_strings())} {}

std::int64_t Attribute::as_int() const { return expect<std::int64_t>(*this, "an integer"); }

double Attribute::as_float() const {
  if (std::holds_alternative<std::int64_t>(value_)) return static_cast<double>(as_int());
  return expect<double>(*this, "a number");
}

const std::string& Attribute::as_string() const { return expect<std::string>(*this, "a string"); }

const std::vector<std::int64_t>& Attribute::as_ints() const {
  return expect<std::vector<std::int64_t>>(*this, "a list of integers");
}

const std::vector<double>& Attribute::as_floats() const {
  return expect<std::vector<double>>(*this, "a list of numbers");
}

const std::vector<std::string>& Attribute::as_strings() const {
  return expect<std::vector<std::string>>(*this, "a list of strings");
}

std::string to_string(const Attribute& attribute) {
  return std::visit([](const auto& value) { return fmt::format("{}", value); }, attribute.value());
}

}  // namespace opwright
