#pragma once

#include "cuda/params.hpp"

namespace scatter_elements_op {

/// Writes each unit's key, which orders the cells that it goes to, and its number.
gpu::KernelFunction<KeyParams> key_kernel();

}  // namespace scatter_elements_op
