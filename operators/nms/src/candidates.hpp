// The order of candidates and the geometry of their boxes. The CPU and CUDA kernels share this, so
// they keep the same boxes.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>

#include <opwright/sdk/bilinear.hpp>

#include "problem.hpp"

namespace nms_op {

/// A score and its index among an image's scores. A better score has a larger key, and of equal
/// scores the lower index does.
using Key = unsigned long long;

OPWRIGHT_HOST_DEVICE inline Key key_of(float score, int index) {
  score += 0.0F;  // -0 ties with 0.
  std::uint32_t bits = 0;
  memcpy(&bits, &score, sizeof(bits));
  const std::uint32_t ordered = score < 0 ? ~bits : bits | 0x80000000;
  return Key{ordered} << 32 | ~static_cast<std::uint32_t>(index);
}

OPWRIGHT_HOST_DEVICE inline int index_of(Key key) {
  return static_cast<int>(~static_cast<std::uint32_t>(key));
}

/// Corners, or a centre and a size. Nothing depends on which axis comes first.
struct alignas(16) Box {
  OPWRIGHT_HOST_DEVICE Box ordered() const {
    const auto low = [](float a, float b) { return a > b ? b : a; };
    const auto high = [](float a, float b) { return a > b ? a : b; };
    return {{low(at[0], at[2]), low(at[1], at[3]), high(at[0], at[2]), high(at[1], at[3])}};
  }

  /// What overlaps are measured on. A box that is not finite overlaps nothing.
  OPWRIGHT_HOST_DEVICE Box extent() const {
    for (const float edge : at) {
      if (!(fabsf(edge) < HUGE_VALF)) return {};
    }
    return ordered();
  }

  OPWRIGHT_HOST_DEVICE float area() const { return unfused_product(at[2] - at[0], at[3] - at[1]); }

  float at[4];
};

/// Whether two extents may have any area in common, which is quicker to tell than `overlap`.
OPWRIGHT_HOST_DEVICE inline bool touch(const Box& a, const Box& b) {
  return a.at[0] < b.at[2] && b.at[0] < a.at[2] && a.at[1] < b.at[3] && b.at[1] < a.at[3];
}

/// Of two extents.
OPWRIGHT_HOST_DEVICE inline bool overlap(const Box& a, const Box& b, float iou_threshold) {
  const float height = fminf(a.at[2], b.at[2]) - fmaxf(a.at[0], b.at[0]);
  const float width = fminf(a.at[3], b.at[3]) - fmaxf(a.at[1], b.at[1]);
  if (height <= 0 || width <= 0) return false;
  const float common = unfused_product(height, width);
  return common / (a.area() + b.area() - common) >= iou_threshold;
}

/// The inputs and outputs of one image. `Convert` has `widen` and `narrow` for the device.
template <typename T, typename Convert>
class Image {
 public:
  OPWRIGHT_HOST_DEVICE Image(const Problem& problem, const Pointers& pointers, std::int64_t image)
      : problem_(problem), pointers_(pointers), image_(image) {}

  /// Only candidates of one group suppress each other.
  OPWRIGHT_HOST_DEVICE int group_of(int index) const {
    return problem_.is_class_agnostic ? 0 : index % problem_.classes;
  }

  OPWRIGHT_HOST_DEVICE Box corners_of(int index) const {
    const int number = index / problem_.classes;
    Box box = read(pointers_.boxes, problem_.has_box_per_class ? image_ * problem_.scores() + index
                                                               : image_ * problem_.boxes + number);
    if (pointers_.anchors != nullptr) {
      const std::int64_t first = problem_.shares_anchors ? 0 : image_ * problem_.boxes;
      box = decode(box, read(pointers_.anchors, first + number));
    }
    if (!problem_.has_centres) return box;
    const float half[2] = {unfused_product(box.at[2], 0.5F), unfused_product(box.at[3], 0.5F)};
    return {{box.at[0] - half[0], box.at[1] - half[1], box.at[0] + half[0], box.at[1] + half[1]}};
  }

  /// Writes the candidate with that index to a row of the outputs, or zeros for -1.
  OPWRIGHT_HOST_DEVICE void write(int row, int index) const {
    Box box{};
    float score = 0;
    if (index >= 0) {
      box = corners_of(index);
      score = Convert::widen(
          static_cast<const T*>(pointers_.scores)[image_ * problem_.scores() + index]);
      if (problem_.has_sigmoid) score = 1 / (1 + expf(-score));
    }
    const std::int64_t at = image_ * problem_.outputs + row;
    for (int i = 0; i < 4; ++i)
      static_cast<T*>(pointers_.detection_boxes)[4 * at + i] = Convert::narrow(box.at[i]);
    static_cast<T*>(pointers_.detection_scores)[at] = Convert::narrow(score);
    static_cast<std::int32_t*>(pointers_.detection_classes)[at] =
        index >= 0 ? index % problem_.classes : 0;
    if (pointers_.detection_indices == nullptr) return;
    static_cast<std::int32_t*>(pointers_.detection_indices)[at] =
        index >= 0 ? index / problem_.classes : 0;
  }

  OPWRIGHT_HOST_DEVICE void write_count(int count) const {
    static_cast<std::int32_t*>(pointers_.num_detections)[image_] = count;
  }

 private:
  OPWRIGHT_HOST_DEVICE static Box read(const void* boxes, std::int64_t number) {
    const T* from = static_cast<const T*>(boxes) + 4 * number;
    return {{Convert::widen(from[0]), Convert::widen(from[1]), Convert::widen(from[2]),
             Convert::widen(from[3])}};
  }

  OPWRIGHT_HOST_DEVICE Box decode(Box box, Box anchor) const {
    if (!problem_.has_centres) {
      box = box.ordered();
      anchor = anchor.ordered();
      for (int i = 0; i < 4; ++i) box.at[i] += anchor.at[i];
      return box;
    }
    for (int i = 0; i < 2; ++i) {
      box.at[i] = unfused_product(box.at[i], anchor.at[i + 2]) + anchor.at[i];
      // Rounded from float64, the exponential has the same bits on every device.
      const auto growth = static_cast<float>(exp(static_cast<double>(box.at[i + 2])));
      box.at[i + 2] = unfused_product(anchor.at[i + 2], growth);
    }
    return box;
  }

  const Problem& problem_;
  const Pointers& pointers_;
  std::int64_t image_;
};

}  // namespace nms_op
