#include <algorithm>
#include <cmath>

#include "onnx/infer/shape_rule.hpp"

namespace opwright::onnx::rules {
namespace {

// Only the first output is known: the others are statistics or masks.
void first_like_input(const Step& step) {
  std::ranges::fill(step.outputs, TensorFacts());
  step.out = {step.in(0).type, step.in(0).shape};
}

// A window that slides along one spatial axis.
struct Window {
  Window(const Node& node, const SymbolicSize& kernel, std::size_t axis, std::size_t axes) {
    const auto setting = [&](std::string_view name, std::size_t position, std::int64_t otherwise) {
      const Ints values = node.integers(name);
      const std::int64_t value = position < values.size() ? values[position] : otherwise;
      need(otherwise <= value && value < 1 << 30);
      return value;
    };
    need(kernel.number() > 0 && kernel.number() < 1 << 30);
    stride = setting("strides", axis, 1);
    span = (kernel.factor() - 1) * setting("dilations", axis, 1) + 1;
    padding = setting("pads", axis, 0) + setting("pads", axis + axes, 0);
    output_padding = setting("output_padding", axis, 0);
    is_same = node.string("auto_pad", "").starts_with("SAME");
  }

  SymbolicSize positions(const SymbolicSize& extent) const {
    const std::int64_t slack = is_same ? -1 : padding - span;
    if (stride == 1) return extent + (slack + 1);
    const SymbolicSize last = extent + slack;
    return last.number() >= 0 ? last.factor() / stride + 1
                              : SymbolicSize::result_of("window", {last, stride});
  }

  SymbolicSize transposed(const SymbolicSize& extent) const {
    return extent * stride + (is_same ? 0 : span - stride - padding + output_padding);
  }

  std::int64_t stride;
  std::int64_t span;
  std::int64_t padding;
  std::int64_t output_padding;
  bool is_same;
};

void convolution(const Step& step) {
  const Node& node = step.node;
  const SymbolicSizes weights = step.shape(1);
  need(weights.size() > 2);
  // The weights alone give the rank and the channels.
  SymbolicSizes target =
      step.in(0).has_rank(weights.size()) ? step.shape(0) : unknown_sizes(weights.size());
  if (step.out.type == Type::unknown) step.out.type = step.in(1).type;
  const bool is_transposed = node.is("ConvTranspose");
  target[1] = is_transposed ? weights[1] * node.integer("group", 1) : weights[0];
  for (std::size_t axis = 2; axis < target.size(); ++axis) {
    const Window window(node, weights[axis], axis - 2, target.size() - 2);
    target[axis] = node.find("output_shape") != nullptr ? SymbolicSize::unknown()
                   : is_transposed                      ? window.transposed(target[axis])
                                                        : window.positions(target[axis]);
  }
  step.out.shape = target;
}

void pool(const Step& step) {
  SymbolicSizes target = step.shape(0);
  const Ints kernel = step.node.integers("kernel_shape");
  if (step.outputs.size() > 1) step.outputs[1].type = Type::int64;
  need(kernel.size() + 2 == target.size());
  for (std::size_t axis = 0; axis < kernel.size(); ++axis) {
    const Window window(step.node, kernel[axis], axis, kernel.size());
    const bool rounds_up = step.node.integer("ceil_mode", 0) != 0 && window.stride > 1;
    target[axis + 2] = rounds_up ? SymbolicSize::unknown() : window.positions(target[axis + 2]);
  }
  step.out.shape = target;
}

void global_pool(const Step& step) {
  SymbolicSizes target = step.shape(0);
  for (std::size_t axis = 2; axis < target.size(); ++axis) target[axis] = 1;
  step.out.shape = target;
}

void resize(const Step& step) {
  const Node& node = step.node;
  SymbolicSizes target = step.shape(0);
  const bool is_plain = node.find("axes") == nullptr &&
                        node.string("keep_aspect_ratio_policy", "stretch") == "stretch" &&
                        node.string("coordinate_transformation_mode", "") != "tf_crop_and_resize";
  const SymbolicSizes sizes = step.has(3) ? step.listed_sizes(3) : SymbolicSizes();
  // Before opset 11 the scales were the second of two inputs.
  const std::size_t at = step.inputs.size() == 2 ? 1 : 2;
  const std::vector<double> scales =
      step.has(at) ? step.in(at).reals.value_or(std::vector<double>()) : std::vector<double>();
  for (std::size_t axis = 0; axis < target.size(); ++axis) {
    const double scale = scales.size() == target.size() ? scales[axis] : 0;
    if (is_plain && sizes.size() == target.size()) {
      target[axis] = sizes[axis];
    } else if (is_plain && scale >= 1 && scale < 1 << 20 && scale == std::floor(scale)) {
      target[axis] = target[axis] * static_cast<std::int64_t>(scale);
    } else {
      target[axis] = SymbolicSize::unknown();
    }
  }
  step.out.shape = target;
}

void matrix_product(const Step& step) {
  const SymbolicSizes a = step.shape(0);
  const SymbolicSizes b = step.shape(1);
  const auto batch = [](const SymbolicSizes& x) {
    return SymbolicSizes(x.begin(), x.end() - std::min<std::ptrdiff_t>(2, std::ssize(x)));
  };
  SymbolicSizes target = broadcast(batch(a), batch(b));
  if (a.size() > 1) target.push_back(a[a.size() - 2]);
  if (b.size() > 1) target.push_back(b.back());
  step.out.shape = target;
}

void gemm(const Step& step) {
  const auto extent = [&](std::size_t input, bool is_first) {
    return step.in(input).has_rank(2) ? step.shape(input)[is_first ? 0 : 1]
                                      : SymbolicSize::unknown();
  };
  step.out.shape = {extent(0, step.node.integer("transA", 0) == 0),
                    extent(1, step.node.integer("transB", 0) != 0)};
}

void reduce_axes(const Step& step, const Ints& axes) {
  const SymbolicSizes source = step.shape(0);
  std::vector<bool> is_reduced(source.size(),
                               axes.empty() && step.node.integer("noop_with_empty_axes", 0) == 0);
  for (const std::int64_t axis : axes) is_reduced[axis_of(axis, source.size())] = true;
  SymbolicSizes target;
  for (std::size_t axis = 0; axis < source.size(); ++axis) {
    if (!is_reduced[axis] || step.node.integer("keepdims", 1) != 0)
      target.push_back(is_reduced[axis] ? 1 : source[axis]);
  }
  step.out.shape = target;
}

void grid_sample(const Step& step) {
  const SymbolicSizes images = step.shape(0);
  const SymbolicSizes grid = step.shape(1);
  need(images.size() > 2 && grid.size() == images.size());
  step.out.shape = {images[0], images[1]};
  step.out.shape->insert(step.out.shape->end(), grid.begin() + 1, grid.end() - 1);
}

void roi_align(const Step& step) {
  const SymbolicSizes images = step.shape(0);
  const SymbolicSizes boxes = step.shape(1);
  need(images.size() == 4 && boxes.size() == 2);
  step.out.shape = {boxes[0], images[1], step.node.integer("output_height", 1),
                    step.node.integer("output_width", 1)};
}

// The offsets have the output's shape, but for its channels.
template <std::size_t kOffset, std::size_t kWeight>
void deformable_convolution(const Step& step) {
  SymbolicSizes shape = step.shape(kOffset);
  need(shape.size() > 2 && step.in(kWeight).has_rank(shape.size()));
  shape[1] = step.shape(kWeight)[0];
  step.out.shape = shape;
}

void top_k(const Step& step) {
  need(step.outputs.size() == 2);
  step.outputs[1].type = Type::int64;
  SymbolicSizes shape = step.shape(0);
  const SymbolicSizes count = step.listed_sizes(1);
  need(count.size() == 1);
  shape[axis_of(step.node.integer("axis", -1), shape.size())] = count[0];
  step.outputs[0].shape = step.outputs[1].shape = shape;
}

}  // namespace

std::vector<ShapeRule> layer_rules() {
  return {
      {"BatchNormalization Dropout GroupNormalization InstanceNormalization LRN LayerNormalization "
       "LpNormalization MeanVarianceNormalization RMSNormalization ScatterElements ScatterND",
       first_like_input},
      {"Conv ConvTranspose", convolution},
      {"AveragePool LpPool MaxPool", pool},
      {"GlobalAveragePool GlobalLpPool GlobalMaxPool", global_pool},
      {"Resize Upsample", resize},
      {"GridSample", grid_sample},
      {"RoiAlign mmcv::MMCVRoiAlign mmdeploy::MMCVRoiAlign", roi_align},
      {"DeformConv", deformable_convolution<2, 1>},
      {"mmcv::MMCVDeformConv2d mmdeploy::MMCVDeformConv2d", deformable_convolution<1, 2>},
      {"mmcv::MMCVModulatedDeformConv2d mmdeploy::MMCVModulatedDeformConv2d",
       deformable_convolution<1, 3>},
      {"TopK", top_k},
      {"MatMul", matrix_product},
      {"Gemm", gemm},
      {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
       "ReduceSum ReduceSumSquare",
       [](const Step& step) { reduce_axes(step, step.list("axes", 1).value_or(Ints())); }},
      {"ArgMax ArgMin",
       [](const Step& step) {
         step.out.type = Type::int64;
         reduce_axes(step, {step.node.integer("axis", 0)});
       }},
  };
}

}  // namespace opwright::onnx::rules
