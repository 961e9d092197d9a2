#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "onnx/io/onnx.hpp"

namespace opwright::onnx {

/// Nothing if the bytes are not a ModelProto with a graph.
std::optional<Model> decode(std::string_view bytes);

std::string encode(const Model& model);

}  // namespace opwright::onnx
