#include "hosts/tensorrt/layer/fields.hpp"

#include <cstring>
#include <sstream>

#include "core/fail.hpp"
#include "opwright/sdk/elements.hpp"

namespace opwright::tensorrt {
namespace {

constexpr std::array<std::pair<FieldType, DType>, 8> kNumbers = {{
    {FieldType::float16, DType::float16},
    {FieldType::bfloat16, DType::bfloat16},
    {FieldType::float32, DType::float32},
    {FieldType::float64, DType::float64},
    {FieldType::int8, DType::int8},
    {FieldType::int16, DType::int16},
    {FieldType::int32, DType::int32},
    {FieldType::int64, DType::int64},
}};

std::optional<DType> dtype_of_field(FieldType type) {
  for (const auto& [field_type, dtype] : kNumbers) {
    if (field_type == type) return dtype;
  }
  return std::nullopt;
}

template <typename T>
std::vector<T> read_numbers(DType dtype, const void* data, std::int64_t count) {
  const Tensor aligned({dtype, {count}});
  copy_bytes(aligned.data, {}, data, {}, aligned.storage_bytes());
  std::vector<T> values(count);
  read_elements(aligned, 0, values);
  return values;
}

template <typename T>
std::vector<T> numbers_in(const Attribute& value) {
  const auto* single = std::get_if<T>(&value.value());
  return single != nullptr ? std::vector{*single} : std::get<std::vector<T>>(value.value());
}

// The bytes, and whether they give the same numbers back.
template <typename T>
std::pair<std::string, bool> write_numbers(DType dtype, const Attribute& value) {
  const std::vector<T> values = numbers_in<T>(value);
  const Tensor tensor({dtype, {std::ssize(values)}});
  write_elements(tensor, 0, std::span(values));
  return {std::string(tensor.as<char>(), tensor.as<char>() + tensor.storage_bytes()),
          read_numbers<T>(dtype, tensor.data, std::ssize(values)) == values};
}

bool holds_floats(const Attribute& value) {
  return std::holds_alternative<double>(value.value()) ||
         std::holds_alternative<std::vector<double>>(value.value());
}

}  // namespace

std::string_view to_string(FieldType type) {
  if (const auto dtype = dtype_of_field(type)) return to_string(*dtype);
  return type == FieldType::character ? "char" : "unknown";
}

FieldType field_type_for(std::optional<DType> dtype) {
  if (!dtype) return FieldType::character;
  for (const auto& [field_type, listed] : kNumbers) {
    if (listed == *dtype) return field_type;
  }
  return FieldType::int32;
}

FieldView Field::view() const {
  const std::size_t length = bytes.size() / size_of(dtype_of_field(type).value_or(DType::int8));
  if (!std::in_range<std::int32_t>(length)) refuse("field '{}' is too long for TensorRT", name);
  return {name, type, bytes.data(), static_cast<std::int32_t>(length)};
}

std::vector<FieldView> views_of(const std::vector<Field>& fields) {
  std::vector<FieldView> views;
  views.reserve(fields.size());
  for (const Field& field : fields) views.push_back(field.view());
  return views;
}

Attribute value_of(const FieldView& field) {
  if (field.data == nullptr && field.length != 0) refuse("field '{}' has no data", field.name);
  if (field.type == FieldType::character) {
    const auto* letters = static_cast<const char*>(field.data);
    std::string text = field.length < 0 ? letters : std::string(letters, letters + field.length);
    while (text.ends_with('\0')) text.pop_back();
    return text;
  }
  const std::optional<DType> dtype = dtype_of_field(field.type);
  if (!dtype) refuse("field '{}' must say what type of number or character it holds", field.name);
  if (field.length < 0) refuse("field '{}' has the length {}", field.name, field.length);
  if (is_floating(*dtype)) return read_numbers<double>(*dtype, field.data, field.length);
  return read_numbers<std::int64_t>(*dtype, field.data, field.length);
}

Attribute strings_of(const FieldView& field) {
  if (field.type != FieldType::character) return value_of(field);
  if (field.data == nullptr && field.length != 0) refuse("field '{}' has no data", field.name);
  const auto* letters = static_cast<const char*>(field.data);
  std::istringstream stream(field.length < 0 ? letters
                                             : std::string(letters, letters + field.length));
  std::vector<std::string> texts;
  for (std::string text; std::getline(stream, text, '\0');) texts.push_back(text);
  return texts;
}

Field make_field(std::string name, const Attribute& value, FieldType type) {
  if (const auto* texts = std::get_if<std::vector<std::string>>(&value.value())) {
    Field field{std::move(name), FieldType::character};
    for (const std::string& text : *texts) field.bytes += text + '\0';
    return field;
  }
  if (const auto* text = std::get_if<std::string>(&value.value()))
    return {std::move(name), FieldType::character, *text};
  const bool is_float = holds_floats(value);
  std::optional<DType> dtype = dtype_of_field(type);
  if (!dtype || is_floating(*dtype) != is_float) dtype = is_float ? DType::float32 : DType::int32;
  auto [bytes, is_exact] =
      is_float ? write_numbers<double>(*dtype, value) : write_numbers<std::int64_t>(*dtype, value);
  if (!is_float && !is_exact) return make_field(std::move(name), value, FieldType::int64);
  return {std::move(name), field_type_for(dtype), std::move(bytes)};
}

Field make_exact_field(std::string name, const Attribute& value) {
  const bool is_wide = holds_floats(value) && !write_numbers<double>(DType::float32, value).second;
  return make_field(std::move(name), value, is_wide ? FieldType::float64 : FieldType::unknown);
}

}  // namespace opwright::tensorrt
