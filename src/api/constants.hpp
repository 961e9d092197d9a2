#pragma once

#include <cstdint>

#include "opwright/tensor.hpp"

namespace opwright {

/// A float32 vector of `count` times `value`, which stays valid for as long as the process runs.
/// Making one waits for the device; the same value and device are then served from memory.
TensorView constant_vector(float value, std::int64_t count, Device device);

}  // namespace opwright
