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

Pending<3, 3> scatter_call(const TensorView& data, const TensorView& indices,
                           const TensorView& updates, const ScatterElementsOptions& options) {
  static const Operator& op = find_operator("ScatterElements");
  constexpr std::array kReductions = {"none", "add", "mul", "min", "max", "mean"};
  return {op,
          {data, indices, updates},
          {{{"axis", options.axis},
            {"reduction", kReductions.at(static_cast<std::size_t>(options.reduction))},
            {"deterministic", options.deterministic}}},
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

}  // namespace opwright
