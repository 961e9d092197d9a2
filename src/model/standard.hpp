// Which nodes a runtime knows by itself, and how the others reach a TensorRT plugin.
#pragma once

#include <array>
#include <string_view>

#include "model/onnx.hpp"

namespace opwright::onnx {

/// That of the operators that ONNX Runtime adds.
inline constexpr const char* kMicrosoftDomain = "com.microsoft";

inline constexpr std::string_view kPluginVersion = "plugin_version";
inline constexpr std::string_view kPluginNamespace = "plugin_namespace";
/// The attributes that TensorRT's parser reads itself, and that are no part of an operator.
inline constexpr std::array<std::string_view, 3> kParserAttributes = {
    kPluginVersion, kPluginNamespace, "tensorrt_plugin_shape_input_indices"};

/// The parser does not tell a plugin how many outputs its node has, so ours are told by this.
inline constexpr std::string_view kOutputCount = "num_outputs";

/// Whether `name` is one of `names`, which have a space between them.
bool is_listed(std::string_view name, std::string_view names);

/// Whether ONNX defines the operator. Tools for TensorRT put plugins in ONNX's own domain too.
bool is_standard(const Node& node);

/// Whether neither ONNX nor the model defines the operator, or the node asks for a plugin.
bool needs_plugin(const Model& model, const Node& node);

}  // namespace opwright::onnx
