#pragma once

#include <cstddef>

#include "opwright/device.hpp"

namespace opwright::tensorrt {

/// TensorRT names no GPU to a plugin: it makes the engine's the current one.
Device current_gpu();

void clear_on_gpu(void* memory, std::size_t size, Stream stream);

}  // namespace opwright::tensorrt
