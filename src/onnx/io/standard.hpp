// Which nodes a runtime knows by itself, and how the others reach a TensorRT plugin.
#pragma once

#include <string_view>

#include "onnx/io/onnx.hpp"

namespace opwright::onnx {

/// That of the operators that ONNX Runtime adds.
inline constexpr const char* kMicrosoftDomain = "com.microsoft";

inline constexpr std::string_view kPluginVersion = "plugin_version";
inline constexpr std::string_view kPluginNamespace = "plugin_namespace";

/// Whether the attribute is for TensorRT's parser, or is the mark that PyTorch's export may leave.
/// Those are no part of an operator.
bool is_tool_attribute(std::string_view name);

/// The positions of a node's last `count` inputs, of which it must have that many.
Ints last_input_positions(const Node& node, std::size_t count);

/// Whether `name` is one of `names`, which have a space between them.
bool is_listed(std::string_view name, std::string_view names);

/// Whether ONNX defines the operator. Tools for TensorRT put plugins in ONNX's own domain too.
bool is_standard(const Node& node);

/// Whether neither ONNX nor the model defines the operator, or the node asks for a plugin.
bool needs_plugin(const Model& model, const Node& node);

}  // namespace opwright::onnx
