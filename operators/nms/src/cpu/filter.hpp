// The loops of NMS that are worth vectors.
#pragma once

#include <opwright/sdk/cpu/pieces.hpp>

#include "candidates.hpp"

namespace nms_op {

/// Writes the keys of those of an image's scores in `part` that pass, and returns how many.
std::int64_t list_candidates(const Problem& problem, const void* scores, std::int64_t image,
                             cpu::Range part, Key* keys);

/// The kept boxes of an image are in an array of these.
struct KeptBlock {
  float edges[4][cpu::kMaxLanes];
  std::int32_t groups[cpu::kMaxLanes];
};

/// Whether one of the first `count` kept boxes suppresses that extent.
bool is_suppressed(const KeptBlock* kept, std::int64_t count, const Box& extent, int group,
                   float iou_threshold);

}  // namespace nms_op
