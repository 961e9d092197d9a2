// Greedy NMS as a textbook has it. Boxes and their overlaps are float32, as the contract says,
// since a last bit can decide which box is kept; scores are float64. It shares no code with the
// kernels, so that it can judge them.

#include <algorithm>
#include <cmath>
#include <vector>

#include <opwright/sdk/cpu/parallel.hpp>
#include <opwright/sdk/elements.hpp>

#include "operators.hpp"

namespace nms_op {

using namespace opwright;

namespace {

// Along one axis: the two edges, or else the centre and the size.
using Span = std::pair<float, float>;
using Spans = std::array<Span, 2>;

struct Detection {
  double score;
  std::int64_t box;
  std::int64_t label;
  Spans edges;
};

Spans read_box(const TensorView& boxes, std::int64_t number) {
  std::array<double, 4> values;
  read_elements(boxes, 4 * number, values);
  return {Span(values[0], values[2]), Span(values[1], values[3])};
}

Span ascending(Span span) {
  return span.first > span.second ? Span(span.second, span.first) : span;
}

Spans edges_of(const Tensors& tensors, const Attributes& attributes, std::int64_t image,
               const Detection& detection) {
  const std::int64_t count = tensors.boxes.shape[1];
  const std::int64_t per_box = tensors.boxes.rank() == 4 ? tensors.boxes.shape[2] : 1;
  Spans spans = read_box(tensors.boxes,
                         (image * count + detection.box) * per_box + detection.label % per_box);
  for (std::size_t axis = 0; axis < 2; ++axis) {
    Span& span = spans[axis];
    if (tensors.anchors != nullptr) {
      const std::int64_t number = image % tensors.anchors->shape[0] * count + detection.box;
      const Span anchor = read_box(*tensors.anchors, number)[axis];
      if (attributes.box_coding == 0) {
        span = {ascending(span).first + ascending(anchor).first,
                ascending(span).second + ascending(anchor).second};
      } else {
        span = {span.first * anchor.second + anchor.first,
                anchor.second * static_cast<float>(std::exp(static_cast<double>(span.second)))};
      }
    }
    if (attributes.box_coding == 1)
      span = {span.first - span.second / 2, span.first + span.second / 2};
  }
  return spans;
}

float iou(const Spans& a, const Spans& b) {
  float common = 1;
  std::array<float, 2> areas = {1, 1};
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const auto [a_low, a_high] = ascending(a[axis]);
    const auto [b_low, b_high] = ascending(b[axis]);
    for (const float edge : {a_low, a_high, b_low, b_high}) {
      if (!std::isfinite(edge)) return 0;
    }
    common *= std::max(std::min(a_high, b_high) - std::max(a_low, b_low), 0.0F);
    areas[0] *= a_high - a_low;
    areas[1] *= b_high - b_low;
  }
  return common / (areas[0] + areas[1] - common);
}

// Best first.
std::vector<Detection> candidates_of(const TensorView& scores, const Attributes& attributes,
                                     std::int64_t image) {
  const std::int64_t classes = scores.shape[2];
  std::vector<double> values(scores.shape[1] * classes);
  if (!values.empty()) read_elements(scores, image * std::ssize(values), values);
  double least = attributes.score_threshold;
  if (attributes.score_activation == 1) least = std::log(least / (1 - least));
  std::vector<Detection> found;
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    if (values[i] >= least && i % classes != attributes.background_class)
      found.push_back({values[i], i / classes, i % classes});
  }
  std::ranges::stable_sort(found, std::greater(), &Detection::score);
  return found;
}

std::vector<Detection> detect(const Tensors& tensors, const Attributes& attributes,
                              std::int64_t image) {
  std::vector<Detection> kept;
  for (Detection& candidate : candidates_of(tensors.scores, attributes, image)) {
    if (std::ssize(kept) == attributes.max_output_boxes) break;
    candidate.edges = edges_of(tensors, attributes, image, candidate);
    const auto suppresses = [&](const Detection& better) {
      return (attributes.class_agnostic == 1 || better.label == candidate.label) &&
             iou(better.edges, candidate.edges) >= attributes.iou_threshold;
    };
    if (attributes.score_activation == 1) candidate.score = 1 / (1 + std::exp(-candidate.score));
    if (std::ranges::none_of(kept, suppresses)) kept.push_back(candidate);
  }
  return kept;
}

}  // namespace

void reference_outputs(const Tensors& tensors, const Attributes& attributes) {
  cpu::parallel_for(default_thread_pool(), tensors.scores.shape[0], [&](std::int64_t image) {
    std::vector<Detection> kept = detect(tensors, attributes, image);
    tensors.num_detections.as<std::int32_t>()[image] = static_cast<std::int32_t>(kept.size());
    kept.resize(attributes.max_output_boxes);
    std::int64_t row = image * attributes.max_output_boxes;
    for (const Detection& detection : kept) {
      const auto& [y, x] = detection.edges;
      std::ranges::copy(std::array{y.first, x.first, y.second, x.second},
                        tensors.detection_boxes.as<double>() + 4 * row);
      tensors.detection_scores.as<double>()[row] = detection.score;
      tensors.detection_classes.as<std::int32_t>()[row] =
          static_cast<std::int32_t>(detection.label);
      if (tensors.detection_indices != nullptr)
        tensors.detection_indices->as<std::int32_t>()[row] =
            static_cast<std::int32_t>(detection.box);
      ++row;
    }
  });
}

}  // namespace nms_op
