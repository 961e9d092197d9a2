#pragma once

#include <algorithm>
#include <cstdint>

#include "instances.hpp"

namespace nms_op {

using namespace opwright;

struct Problem {
  /// Of one image.
  constexpr int scores() const { return boxes * classes; }
  constexpr int most_kept() const { return std::min(outputs, scores()); }

  DType dtype;
  std::int64_t images;
  int boxes;
  int classes;
  int outputs;
  int background_class;
  /// In the terms of the input, so a logit if there is a sigmoid. NaN if no score can pass.
  float least_score;
  float iou_threshold;
  bool has_box_per_class;
  bool shares_anchors;
  bool has_sigmoid;
  bool is_class_agnostic;
  bool has_centres;
};

Problem problem_of(const Tensors& tensors, const Attributes& attributes);

inline bool is_empty(const Tensors& tensors) { return tensors.num_detections.element_count() == 0; }

}  // namespace nms_op
