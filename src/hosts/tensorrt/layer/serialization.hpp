// How a layer is stored in an engine, under either interface.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "hosts/tensorrt/layer/fields.hpp"

namespace opwright::tensorrt {

std::string serialize(const std::vector<Field>& fields);

/// Refuses bytes that are damaged, of another version, or somebody else's.
std::vector<Field> deserialize(std::string_view bytes);

}  // namespace opwright::tensorrt
