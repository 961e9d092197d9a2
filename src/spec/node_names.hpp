// What an operator is called in an ONNX model.
//
// TensorRT's parser ignores a node's domain, and gives any name that it knows to its own importer,
// with no message. So an operator of such a name has a second one, and tools write that.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "spec/spec.hpp"

namespace opwright {

/// Whether ONNX's default domain has an operator of this name.
bool is_onnx_operator(std::string_view name);

/// Whether it is ONNX's, or one of the few others that TensorRT's parser imports by itself.
bool is_known_to_parser(std::string_view name);

/// The name to write in a node.
std::string node_name(const OpSpec& spec);

/// The names that a host registers: the spec's own, and `node_name` if that differs.
std::vector<std::string> node_names(const OpSpec& spec);

}  // namespace opwright
