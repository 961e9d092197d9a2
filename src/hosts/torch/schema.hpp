#pragma once

#include <string>

#include "runtime/signature.hpp"

namespace opwright::torch {

/// Each operator is defined twice. What `opwright.torch.Instance` calls has a first argument more,
/// a tensor that stands for the node.
enum class Overload : std::uint8_t { plain, instance };

std::string name_of(const OpSpec& spec, Overload overload = Overload::plain);

/// Whether its argument may be None, which stands for the spec's default.
inline bool has_default(const AttributeSpec& attribute) {
  return !attribute.is_required() && !attribute.is_shape_input;
}

/// As `torch.library.define` takes it, without the namespace.
std::string schema_of(const Signature& signature, Overload overload);

}  // namespace opwright::torch
