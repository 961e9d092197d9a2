#include "model/attribute_values.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

#include "core/text.hpp"
#include "model/value.hpp"

namespace opwright::onnx {
namespace {

using Kind = Attribute::Kind;

template <typename T>
opwright::Attribute shaped(std::vector<T> elements, const Ints& dims) {
  if (dims.empty()) return elements.front();
  return {std::move(elements), Dims(dims)};
}

}  // namespace

std::optional<opwright::Attribute> plain_value_of(const Attribute& attribute) {
  if (attribute.kind == Kind::integer) return attribute.integer.value_or(0);
  if (attribute.kind == Kind::real) return as_written(attribute.real.value_or(0));
  if (attribute.kind == Kind::string) return attribute.string.value_or("");
  if (attribute.kind == Kind::integers) return attribute.integers;
  if (attribute.kind != Kind::reals) return std::nullopt;
  std::vector<double> values(attribute.reals.size());
  std::ranges::transform(attribute.reals, values.begin(), as_written);
  return values;
}

std::optional<opwright::Attribute> value_of(const Attribute& attribute, const ModelFile& file) {
  if (attribute.kind == Kind::strings)
    return fmt::to_string(fmt::join(attribute.strings, std::string_view("\0", 1)));
  if (!attribute.tensor) return plain_value_of(attribute);
  Value value = value_of(*attribute.tensor, file, std::numeric_limits<std::int32_t>::max());
  if (value.reals) return shaped(std::move(*value.reals), attribute.tensor->dims);
  if (std::optional<Ints> all = value.integers())
    return shaped(std::move(*all), attribute.tensor->dims);
  return std::nullopt;
}

}  // namespace opwright::onnx
