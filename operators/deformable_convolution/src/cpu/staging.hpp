#pragma once

#include "cpu/tile.hpp"

namespace deformable_convolution_op {

/// Copies some pixels of one chunk of a planar image. The chunk keeps its place in the tensor, and
/// has its channels last within it.
void stage_pixels(const Problem& problem, const void* x, std::int64_t image, cpu::Range chunk,
                  cpu::Range pixels, void* staged);

}  // namespace deformable_convolution_op
