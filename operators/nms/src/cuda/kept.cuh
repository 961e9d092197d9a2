#pragma once

#include "cuda/params.hpp"

namespace nms_op {

struct Candidate {
  __device__ bool is_suppressed_by(const Box& better, int group, float iou_threshold) const {
    // One branch for both quick tests, which rule out nearly every pair.
    return ((group == label.group) & touch(better, extent)) &&
           overlap(better, extent, iou_threshold);
  }

  Box extent;
  Label label;
};

/// The boxes that an image has kept. The first are in shared memory, and the rest in the workspace.
class KeptBoxes {
 public:
  struct Shared {
    Box extents[SelectParams::kMostSharedBoxes];
    Label labels[SelectParams::kMostSharedBoxes];
  };

  __device__ KeptBoxes(const SelectParams& params, Shared& shared)
      : params_(params), shared_(shared) {}

  __device__ void put(int place, const Candidate& candidate) {
    if (place < params_.shared_boxes) {
      shared_.extents[place] = candidate.extent;
      shared_.labels[place] = candidate.label;
    } else {
      params_.extents[start() + place] = candidate.extent;
      params_.labels[start() + place] = candidate.label;
    }
  }

  __device__ int index_at(int place) const {
    return (place < params_.shared_boxes ? shared_.labels[place] : params_.labels[start() + place])
        .index;
  }

  /// Whether one of the boxes first, first + kStep and so on, before `end`, suppresses `candidate`.
  template <int kStep>
  __device__ bool suppress(const Candidate& candidate, int first, int end) const {
    const float threshold = params_.problem.iou_threshold;
    bool is_suppressed = false;
    int i = first;
#pragma unroll 4
    for (; i < min(end, params_.shared_boxes); i += kStep) {
      is_suppressed |=
          candidate.is_suppressed_by(Box(shared_.extents[i]), shared_.labels[i].group, threshold);
    }
#pragma unroll 1
    for (; i < end; i += kStep) {
      is_suppressed |= candidate.is_suppressed_by(Box(params_.extents[start() + i]),
                                                  params_.labels[start() + i].group, threshold);
    }
    return is_suppressed;
  }

 private:
  __device__ std::int64_t start() const {
    return std::int64_t{blockIdx.x} * params_.problem.most_kept();
  }

  const SelectParams& params_;
  Shared& shared_;
};

}  // namespace nms_op
