// The fields of an operator's TensorRT plugin: its attributes, and a few that say what TensorRT
// does not tell a plugin. Whatever writes a node gives it all of them, or the parser logs warnings.
#pragma once

#include <string>
#include <string_view>

#include "spec/spec.hpp"

namespace opwright {

/// A spec's own attribute of the same name hides each of these.
inline constexpr std::string_view kOutputCountField = "num_outputs";
inline constexpr std::string_view kInPlaceField = "in_place";
/// Tells TensorRT's parser which of a node's inputs are shape inputs. It is not a field.
inline constexpr const char* kShapeInputIndices = "tensorrt_plugin_shape_input_indices";
/// The field that holds the shape of an attribute of several axes, since a field is flat.
std::string shape_field(const std::string& attribute);

/// The fields that are not attributes, as the attributes of a spec, so that the same code checks
/// both.
OpSpec extra_fields(const OpSpec& spec);

/// Gives each flat attribute the shape that its field among `extras` has for it.
void apply_shape_fields(const Attributes& extras, Attributes& attributes);

/// `attributes` without the shape inputs, and with a value for each of the extra fields that goes
/// with them.
Attributes plugin_fields(const OpSpec& spec, const Attributes& attributes, std::size_t output_count,
                         bool in_place = false);

}  // namespace opwright
