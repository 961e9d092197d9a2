// TensorRT's plugin fields: named arrays of numbers or characters.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "opwright/attributes.hpp"
#include "opwright/dtype.hpp"

namespace opwright::tensorrt {

/// Stored in engines, so new ones go at the end.
enum class FieldType : std::uint8_t {
  unknown,
  character,
  float16,
  bfloat16,
  float32,
  float64,
  int8,
  int16,
  int32,
  int64,
};

std::string_view to_string(FieldType type);

/// The type in which to pass an attribute of `dtype`, or a string if there is none.
FieldType field_type_for(std::optional<DType> dtype);

/// Borrows its name and its data, which need not be aligned.
struct FieldView {
  std::string_view name;
  FieldType type = FieldType::unknown;
  const void* data = nullptr;
  /// In elements. A string may count its terminator or not, or give -1.
  std::int32_t length = 0;
};

struct Field {
  FieldView view() const;

  std::string name;
  FieldType type = FieldType::unknown;
  std::string bytes;
};

/// What a creator says that it takes.
struct FieldInfo {
  std::string name;
  FieldType type = FieldType::unknown;
  /// 0 if it varies.
  std::int32_t length = 0;
};

std::vector<FieldView> views_of(const std::vector<Field>& fields);

/// A string, or a flat array of integers or of floats. Refuses a field that is neither.
Attribute value_of(const FieldView& field);

/// A list of strings, each of which is followed by a null, as the ONNX parser passes them.
Attribute strings_of(const FieldView& field);

/// Floats are rounded to `type`. Where it is of the wrong kind for the value, or cannot hold an
/// integer, the type is the one that the ONNX parser would use, or int64.
Field make_field(std::string name, const Attribute& value, FieldType type = FieldType::unknown);

/// In the smaller of two types that loses nothing.
Field make_exact_field(std::string name, const Attribute& value);

}  // namespace opwright::tensorrt
