#include "opwright/ops.hpp"

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "opwright/plan_cache.hpp"

namespace opwright {
namespace {

PlanCache& plans() {
  static PlanCache cache;
  return cache;
}

// A call that lacks only its outputs.
template <std::size_t kInputs, std::size_t kAttributes>
struct Pending {
  Plan plan(std::span<const std::string_view> optional_outputs) const {
    return plans().plan_for({op, inputs, attributes, optional_outputs, inputs[0].device});
  }

  void run_into(Views outputs, std::span<const std::string_view> optional_outputs = {}) const {
    run_with_workspace(plan(optional_outputs), inputs, outputs, stream);
  }

  std::vector<Tensor> run(std::span<const std::string_view> optional_outputs = {}) const {
    const Plan planned = plan(optional_outputs);
    std::vector<Tensor> outputs = allocate_outputs(planned);
    run_with_workspace(planned, inputs, views_of(outputs), stream);
    return outputs;
  }

  const Operator& op;
  std::array<TensorView, kInputs> inputs;
  std::array<NamedAttribute, kAttributes> attributes;
  Stream stream;
};

std::array<NamedAttribute, 4> norm_attributes(std::int64_t groups, float epsilon,
                                              Activation activation) {
  return {{{"groups", groups},
           {"epsilon", epsilon},
           {"activation", activation == Activation::silu},
           {"channels_last", 0}}};
}

Pending<3, 4> group_norm_call(const TensorView& x, std::int64_t groups,
                              const GroupNormOptions& options) {
  static const Operator& op = find_operator("GroupNorm");
  return {op,
          {x, options.gamma.value_or(TensorView()), options.beta.value_or(TensorView())},
          norm_attributes(groups, options.epsilon, options.activation),
          options.stream};
}

constexpr std::array<std::string_view, 1> kSum = {"S"};

Pending<5, 4> skip_group_norm_call(const TensorView& x, const TensorView& skip, std::int64_t groups,
                                   const SkipGroupNormOptions& options) {
  static const Operator& op = find_operator("SkipGroupNorm");
  // The operator also takes ONNX Runtime's (N, 1, 1, C), which here would look like one row.
  if (skip.rank() == 4 && skip.shape[3] != 1 && skip.shape != x.shape) {
    refuse("SkipGroupNorm: skip is {}, but must be {} as x is, or (N, C) or (N, C, 1, ...)",
           to_string(skip.shape), to_string(x.shape));
  }
  return {op,
          {x, options.gamma.value_or(TensorView()), options.beta.value_or(TensorView()), skip,
           options.bias.value_or(TensorView())},
          norm_attributes(groups, options.epsilon, options.activation),
          options.stream};
}

Pending<2, 2> crop_call(const TensorView& feature_maps, const TensorView& rois, CropSize size,
                        const CropAndResizeOptions& options) {
  static const Operator& op = find_operator("CropAndResizeDynamic");
  return {op,
          {feature_maps, rois},
          {{{"crop_height", size.height}, {"crop_width", size.width}}},
          options.stream};
}

const char* name_of(ScatterReduction reduction) {
  constexpr std::array kNames = {"none", "add", "mul", "min", "max", "mean"};
  return kNames.at(static_cast<std::size_t>(reduction));
}

Pending<3, 3> scatter_call(const TensorView& data, const TensorView& indices,
                           const TensorView& updates, const ScatterElementsOptions& options) {
  static const Operator& op = find_operator("ScatterElements");
  return {op,
          {data, indices, updates},
          {{{"axis", options.axis},
            {"reduction", name_of(options.reduction)},
            {"deterministic", options.deterministic}}},
          options.stream};
}

Pending<5, 3> gather_scatter_call(const TensorView& data, const TensorView& x,
                                  const TensorView& sources, const TensorView& targets,
                                  const GatherScatterOptions& options) {
  static const Operator& op = find_operator("GatherScatter");
  return {op,
          {data, x, sources, targets, options.weights.value_or(TensorView())},
          {{{"reduction", name_of(options.reduction)},
            {"include_self", options.include_self},
            {"deterministic", options.deterministic}}},
          options.stream};
}

constexpr std::array<std::string_view, 1> kIndices = {"detection_indices"};

Pending<3, 7> nms_call(const TensorView& boxes, const TensorView& scores,
                       const NmsOptions& options) {
  static const Operator& op = find_operator("EfficientNMS_TRT");
  return {op,
          {boxes, scores, options.anchors.value_or(TensorView())},
          {{{"score_threshold", options.score_threshold},
            {"iou_threshold", options.iou_threshold},
            {"max_output_boxes", options.max_output_boxes},
            {"background_class", options.background_class},
            {"score_activation", options.sigmoid},
            {"class_agnostic", options.class_agnostic},
            {"box_coding", options.box_coding == BoxCoding::centre_and_size}}},
          options.stream};
}

Pending<5, 0> attention_call(const FeaturePyramid& pyramid, const TensorView& locations,
                             const TensorView& weights, const DeformableAttentionOptions& options) {
  static const Operator& op = find_operator("MultiscaleDeformableAttnPlugin_TRT");
  return {op,
          {pyramid.value, pyramid.spatial_shapes, pyramid.level_start_index, locations, weights},
          {},
          options.stream};
}

Pending<5, 5> convolution_call(const TensorView& x, const TensorView& offset,
                               const TensorView& weight, const DeformConv2dOptions& options) {
  static const Operator& op = find_operator("ModulatedDeformConv2d");
  // Shapes that give no whole number of groups are left for the operator's rules to name.
  const bool has_ranks = x.rank() == 4 && offset.rank() == 4 && weight.rank() == 4;
  const auto groups = [](std::int64_t channels, std::int64_t each) {
    return each > 0 ? std::max<std::int64_t>(channels / each, 1) : 1;
  };
  // The operator has the width first.
  const auto list = [](const std::array<std::int64_t, 2>& pair) {
    return Attribute(std::vector{pair[1], pair[0]});
  };
  return {
      op,
      {x, offset, options.mask.value_or(TensorView()), weight, options.bias.value_or(TensorView())},
      {{{"stride", list(options.stride)},
        {"padding", list(options.padding)},
        {"dilation", list(options.dilation)},
        {"group", has_ranks ? groups(x.shape[1], weight.shape[1]) : 1},
        {"deformable_group",
         has_ranks ? groups(offset.shape[1], 2 * weight.shape[2] * weight.shape[3]) : 1}}},
      options.stream};
}

Pending<3, 6> roi_align_call(const TensorView& x, const TensorView& rois,
                             const TensorView& batch_indices, CropSize size,
                             const RoiAlignOptions& options) {
  static const Operator& op = find_operator("ROIAlign_TRT");
  return {op,
          {x, rois, batch_indices},
          {{{"coordinate_transformation_mode", options.aligned},
            {"mode", options.pooling == RoiPooling::average},
            {"output_height", size.height},
            {"output_width", size.width},
            {"sampling_ratio", options.sampling_ratio},
            {"spatial_scale", options.spatial_scale}}},
          options.stream};
}

}  // namespace

Tensor group_norm(const TensorView& x, std::int64_t groups, const GroupNormOptions& options) {
  return std::move(group_norm_call(x, groups, options).run()[0]);
}

void group_norm_into(const TensorView& y, const TensorView& x, std::int64_t groups,
                     const GroupNormOptions& options) {
  group_norm_call(x, groups, options).run_into({&y, 1});
}

Tensor skip_group_norm(const TensorView& x, const TensorView& skip, std::int64_t groups,
                       const SkipGroupNormOptions& options) {
  return std::move(skip_group_norm_call(x, skip, groups, options).run()[0]);
}

NormalisedSum skip_group_norm_with_sum(const TensorView& x, const TensorView& skip,
                                       std::int64_t groups, const SkipGroupNormOptions& options) {
  std::vector<Tensor> outputs = skip_group_norm_call(x, skip, groups, options).run(kSum);
  return {std::move(outputs[0]), std::move(outputs[1])};
}

void skip_group_norm_into(const TensorView& y, const TensorView& x, const TensorView& skip,
                          std::int64_t groups, const SkipGroupNormOptions& options) {
  skip_group_norm_call(x, skip, groups, options).run_into({&y, 1});
}

void skip_group_norm_into(const TensorView& y, const TensorView& sum, const TensorView& x,
                          const TensorView& skip, std::int64_t groups,
                          const SkipGroupNormOptions& options) {
  skip_group_norm_call(x, skip, groups, options).run_into(std::array{y, sum}, kSum);
}

Tensor crop_and_resize(const TensorView& feature_maps, const TensorView& rois, CropSize size,
                       const CropAndResizeOptions& options) {
  return std::move(crop_call(feature_maps, rois, size, options).run()[0]);
}

void crop_and_resize_into(const TensorView& crops, const TensorView& feature_maps,
                          const TensorView& rois, CropSize size,
                          const CropAndResizeOptions& options) {
  crop_call(feature_maps, rois, size, options).run_into({&crops, 1});
}

Tensor scatter_elements(const TensorView& data, const TensorView& indices,
                        const TensorView& updates, const ScatterElementsOptions& options) {
  return std::move(scatter_call(data, indices, updates, options).run()[0]);
}

void scatter_elements_into(const TensorView& output, const TensorView& data,
                           const TensorView& indices, const TensorView& updates,
                           const ScatterElementsOptions& options) {
  scatter_call(data, indices, updates, options).run_into({&output, 1});
}

Tensor gather_scatter(const TensorView& data, const TensorView& x, const TensorView& sources,
                      const TensorView& targets, const GatherScatterOptions& options) {
  return std::move(gather_scatter_call(data, x, sources, targets, options).run()[0]);
}

void gather_scatter_into(const TensorView& output, const TensorView& data, const TensorView& x,
                         const TensorView& sources, const TensorView& targets,
                         const GatherScatterOptions& options) {
  gather_scatter_call(data, x, sources, targets, options).run_into({&output, 1});
}

Detections<Tensor> nms(const TensorView& boxes, const TensorView& scores,
                       const NmsOptions& options) {
  std::vector<Tensor> outputs = nms_call(boxes, scores, options).run(kIndices);
  return {std::move(outputs[0]), std::move(outputs[1]), std::move(outputs[2]),
          std::move(outputs[3]), std::move(outputs[4])};
}

void nms_into(const Detections<TensorView>& detections, const TensorView& boxes,
              const TensorView& scores, const NmsOptions& options) {
  const std::array outputs = {detections.counts, detections.boxes, detections.scores,
                              detections.classes, detections.indices};
  nms_call(boxes, scores, options).run_into(outputs, kIndices);
}

Tensor deformable_attention(const FeaturePyramid& pyramid, const TensorView& sampling_locations,
                            const TensorView& attention_weights,
                            const DeformableAttentionOptions& options) {
  return std::move(
      attention_call(pyramid, sampling_locations, attention_weights, options).run()[0]);
}

void deformable_attention_into(const TensorView& output, const FeaturePyramid& pyramid,
                               const TensorView& sampling_locations,
                               const TensorView& attention_weights,
                               const DeformableAttentionOptions& options) {
  attention_call(pyramid, sampling_locations, attention_weights, options).run_into({&output, 1});
}

Tensor deform_conv2d(const TensorView& x, const TensorView& offset, const TensorView& weight,
                     const DeformConv2dOptions& options) {
  return std::move(convolution_call(x, offset, weight, options).run()[0]);
}

void deform_conv2d_into(const TensorView& output, const TensorView& x, const TensorView& offset,
                        const TensorView& weight, const DeformConv2dOptions& options) {
  convolution_call(x, offset, weight, options).run_into({&output, 1});
}

Tensor roi_align(const TensorView& x, const TensorView& rois, const TensorView& batch_indices,
                 CropSize size, const RoiAlignOptions& options) {
  return std::move(roi_align_call(x, rois, batch_indices, size, options).run()[0]);
}

void roi_align_into(const TensorView& output, const TensorView& x, const TensorView& rois,
                    const TensorView& batch_indices, CropSize size,
                    const RoiAlignOptions& options) {
  roi_align_call(x, rois, batch_indices, size, options).run_into({&output, 1});
}

}  // namespace opwright
