#include "problem.hpp"

#include <cmath>

namespace nms_op {
namespace {

// The least float whose sigmoid is at least `probability`.
float least_logit(double probability) {
  const double logit = std::log(probability / (1 - probability));
  const auto rounded = static_cast<float>(logit);
  return rounded < logit ? std::nextafter(rounded, HUGE_VALF) : rounded;
}

}  // namespace

Problem problem_of(const Tensors& tensors, const Attributes& attributes) {
  const bool has_sigmoid = attributes.score_activation == 1;
  return {
      .dtype = tensors.scores.dtype,
      .images = tensors.scores.shape[0],
      .boxes = static_cast<int>(tensors.scores.shape[1]),
      .classes = static_cast<int>(tensors.scores.shape[2]),
      .outputs = attributes.max_output_boxes,
      .background_class = attributes.background_class,
      .least_score =
          has_sigmoid ? least_logit(attributes.score_threshold) : attributes.score_threshold,
      .iou_threshold = attributes.iou_threshold,
      .has_box_per_class = tensors.boxes.rank() == 4 && tensors.boxes.shape[2] > 1,
      .shares_anchors = tensors.anchors != nullptr && tensors.anchors->shape[0] == 1,
      .has_sigmoid = has_sigmoid,
      .is_class_agnostic = attributes.class_agnostic == 1,
      .has_centres = attributes.box_coding == 1,
  };
}

}  // namespace nms_op
