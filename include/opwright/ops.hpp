// The built-in operators as functions. Channels come first in a shape, and its strides say whether
// memory is channels last. A call runs on the device of its first tensor, and on a GPU does not
// wait: `check_errors` does. Each function returns new tensors, or as `_into` writes to given ones.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "opwright/error.hpp"
#include "opwright/tensor.hpp"

namespace opwright {

enum class Activation : std::uint8_t { none, silu };

struct GroupNormOptions {
  /// One value for each channel. By default ones and zeros.
  std::optional<TensorView> gamma;
  std::optional<TensorView> beta;
  float epsilon = 1e-5F;
  Activation activation = Activation::none;
  Stream stream = nullptr;
};

/// The result has the shape and the layout of `x`.
Tensor group_norm(const TensorView& x, std::int64_t groups, const GroupNormOptions& options = {});
void group_norm_into(const TensorView& y, const TensorView& x, std::int64_t groups,
                     const GroupNormOptions& options = {});

struct SkipGroupNormOptions {
  std::optional<TensorView> gamma;
  std::optional<TensorView> beta;
  std::optional<TensorView> bias;
  float epsilon = 1e-5F;
  Activation activation = Activation::none;
  Stream stream = nullptr;
};

struct NormalisedSum {
  Tensor y;
  Tensor sum;
};

/// Normalises x + skip + bias. `skip` is like `x`, or is (N, C) or (N, C, 1, ...).
Tensor skip_group_norm(const TensorView& x, const TensorView& skip, std::int64_t groups,
                       const SkipGroupNormOptions& options = {});
NormalisedSum skip_group_norm_with_sum(const TensorView& x, const TensorView& skip,
                                       std::int64_t groups,
                                       const SkipGroupNormOptions& options = {});
void skip_group_norm_into(const TensorView& y, const TensorView& x, const TensorView& skip,
                          std::int64_t groups, const SkipGroupNormOptions& options = {});
void skip_group_norm_into(const TensorView& y, const TensorView& sum, const TensorView& x,
                          const TensorView& skip, std::int64_t groups,
                          const SkipGroupNormOptions& options = {});

struct CropSize {
  std::int64_t height;
  std::int64_t width;
};

struct CropAndResizeOptions {
  Stream stream = nullptr;
};

/// From (N, C, H, W) and boxes (N, B, 4) of (y1, x1, y2, x2), to (N, B, C, height, width).
Tensor crop_and_resize(const TensorView& feature_maps, const TensorView& rois, CropSize size,
                       const CropAndResizeOptions& options = {});
void crop_and_resize_into(const TensorView& crops, const TensorView& feature_maps,
                          const TensorView& rois, CropSize size,
                          const CropAndResizeOptions& options = {});

enum class ScatterReduction : std::uint8_t { none, add, mul, min, max, mean };

struct ScatterElementsOptions {
  std::int64_t axis = 0;
  ScatterReduction reduction = ScatterReduction::none;
  /// Makes a GPU give the same bits on every run, as the CPU always does.
  bool deterministic = false;
  Stream stream = nullptr;
};

Tensor scatter_elements(const TensorView& data, const TensorView& indices,
                        const TensorView& updates, const ScatterElementsOptions& options = {});
/// `output` may be `data` itself.
void scatter_elements_into(const TensorView& output, const TensorView& data,
                           const TensorView& indices, const TensorView& updates,
                           const ScatterElementsOptions& options = {});

struct GatherScatterOptions {
  /// (E), or (E, heads) for an x of (S, heads, ...), and so on up to x's rank.
  std::optional<TensorView> weights;
  ScatterReduction reduction = ScatterReduction::add;
  /// Whether the data counts in a row that has edges.
  bool include_self = true;
  bool deterministic = false;
  Stream stream = nullptr;
};

/// Message passing: each edge combines its source row of `x`, times its weights, with its target
/// row of a copy of `data`. That has the result's shape, or is one value for each row.
Tensor gather_scatter(const TensorView& data, const TensorView& x, const TensorView& sources,
                      const TensorView& targets, const GatherScatterOptions& options = {});
/// `output` may be `data` itself.
void gather_scatter_into(const TensorView& output, const TensorView& data, const TensorView& x,
                         const TensorView& sources, const TensorView& targets,
                         const GatherScatterOptions& options = {});

enum class BoxCoding : std::uint8_t { corners, centre_and_size };

struct NmsOptions {
  float score_threshold = 0.5F;
  float iou_threshold = 0.5F;
  std::int64_t max_output_boxes = 100;
  /// (N, B, 4) or (1, B, 4). With anchors, the boxes are relative to them.
  std::optional<TensorView> anchors;
  BoxCoding box_coding = BoxCoding::corners;
  /// A class to leave out.
  std::int64_t background_class = -1;
  /// Whether the scores are logits.
  bool sigmoid = false;
  bool class_agnostic = false;
  Stream stream = nullptr;
};

/// Each image has `max_output_boxes` rows, best first. Those past its count are zeros.
template <typename T>
struct Detections {
  T counts;  ///< (N, 1)
  T boxes;   ///< As corners.
  T scores;
  T classes;
  T indices;  ///< Which of the B boxes each detection is.
};

/// Greedy NMS of boxes (N, B, 4) or (N, B, C, 4), with scores (N, B, C).
Detections<Tensor> nms(const TensorView& boxes, const TensorView& scores,
                       const NmsOptions& options = {});
void nms_into(const Detections<TensorView>& detections, const TensorView& boxes,
              const TensorView& scores, const NmsOptions& options = {});

/// The levels of a feature pyramid, whose pixels are stored one after another.
struct FeaturePyramid {
  TensorView value;              ///< (N, pixels, heads, head size)
  TensorView spatial_shapes;     ///< (levels, 2), of heights and widths.
  TensorView level_start_index;  ///< (levels)
};

struct DeformableAttentionOptions {
  Stream stream = nullptr;
};

/// From locations (N, Q, heads, levels, points, 2) of (x, y) in [0, 1], and a weight for each, to
/// (N, Q, heads, head size).
Tensor deformable_attention(const FeaturePyramid& pyramid, const TensorView& sampling_locations,
                            const TensorView& attention_weights,
                            const DeformableAttentionOptions& options = {});
void deformable_attention_into(const TensorView& output, const FeaturePyramid& pyramid,
                               const TensorView& sampling_locations,
                               const TensorView& attention_weights,
                               const DeformableAttentionOptions& options = {});

struct DeformConv2dOptions {
  std::optional<TensorView> bias;
  /// For the height and the width.
  std::array<std::int64_t, 2> stride = {1, 1};
  std::array<std::int64_t, 2> padding = {0, 0};
  std::array<std::int64_t, 2> dilation = {1, 1};
  std::optional<TensorView> mask;
  Stream stream = nullptr;
};

/// As in torchvision, the shapes of `weight` and `offset` give the numbers of groups.
Tensor deform_conv2d(const TensorView& x, const TensorView& offset, const TensorView& weight,
                     const DeformConv2dOptions& options = {});
void deform_conv2d_into(const TensorView& output, const TensorView& x, const TensorView& offset,
                        const TensorView& weight, const DeformConv2dOptions& options = {});

enum class RoiPooling : std::uint8_t { max, average };

struct RoiAlignOptions {
  float spatial_scale = 1;
  /// Samples along each side of a bin. 0 is about one a pixel.
  std::int64_t sampling_ratio = 0;
  /// Whether pixels' centres are at half coordinates. The default is torchvision's.
  bool aligned = false;
  RoiPooling pooling = RoiPooling::average;
  Stream stream = nullptr;
};

/// From (N, C, H, W), boxes (R, 4) of (x1, y1, x2, y2) and the image of each, to
/// (R, C, height, width).
Tensor roi_align(const TensorView& x, const TensorView& rois, const TensorView& batch_indices,
                 CropSize size, const RoiAlignOptions& options = {});
void roi_align_into(const TensorView& output, const TensorView& x, const TensorView& rois,
                    const TensorView& batch_indices, CropSize size,
                    const RoiAlignOptions& options = {});

}  // namespace opwright
