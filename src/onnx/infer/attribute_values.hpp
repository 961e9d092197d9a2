// A node's attributes as opwright's specs and plugins take them.
#pragma once

#include <optional>

#include "onnx/io/model_file.hpp"
#include "opwright/attributes.hpp"
#include "spec/spec.hpp"

namespace opwright::onnx {

/// Nothing unless it is a number, a string, or a list of either.
std::optional<opwright::Attribute> plain_value_of(const Attribute& attribute);

/// Also a tensor whose elements can be read.
std::optional<opwright::Attribute> value_of(const Attribute& attribute, const ModelFile& file);

/// Each `NAME_shape` that a node may have beside a tensor attribute that it writes as a flat list.
OpSpec shape_attributes(const OpSpec& spec);

/// Gives each flat list among `values` the shape that the node has for it, or refuses.
void apply_shape_attributes(const OpSpec& spec, const Node& node, const ModelFile& file,
                            Attributes& values);

/// The node's values for the spec's attributes, with the defaults, or a refusal.
Attributes bound_attributes(const OpSpec& spec, const Node& node, const ModelFile& file);

}  // namespace opwright::onnx
