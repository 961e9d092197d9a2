// A node's attributes as opwright's specs and plugins take them.
#pragma once

#include <optional>

#include "model/model_file.hpp"
#include "opwright/attributes.hpp"

namespace opwright::onnx {

/// Nothing unless it is a number, a list of numbers or a string.
std::optional<opwright::Attribute> plain_value_of(const Attribute& attribute);

/// Also a tensor whose elements can be read, and strings, with a NUL between them.
std::optional<opwright::Attribute> value_of(const Attribute& attribute, const ModelFile& file);

}  // namespace opwright::onnx
