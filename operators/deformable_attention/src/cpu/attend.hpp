#pragma once

#include <opwright/sdk/cpu/pieces.hpp>

#include "problem.hpp"

namespace deformable_attention_op {

/// Makes every head of some queries of one image.
void attend(const Problem& problem, const Pointers& pointers, const PixelGrid* levels,
            std::int64_t image, cpu::Range queries);

}  // namespace deformable_attention_op
