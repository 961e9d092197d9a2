#include "fused/fused_problem.hpp"

#include <algorithm>

namespace fused_norm_op {
namespace {

// TensorRT cannot leave out an input in the middle, so an empty one stands for that.
const TensorView* unless_empty(const TensorView* tensor) {
  return tensor != nullptr && tensor->shape != Dims{0} ? tensor : nullptr;
}

Statistic statistic_of(const Attributes& attributes) {
  if (!attributes.mode) return Statistic::group;
  if (attributes.mode == "rms") return Statistic::rms;
  return attributes.mode == "l2" ? Statistic::l2 : Statistic::layer;
}

Activation activation_of(const Attributes& attributes) {
  using enum Activation::Kind;
  const std::string name = attributes.activation.value_or("none");
  if (name == "silu") return {silu};
  if (name == "relu") return {relu};
  if (name == "leaky_relu") return {leaky_relu, attributes.negative_slope.value_or(0)};
  if (name == "gelu") return {gelu, 0, Activation::kExactGelu};
  return name == "gelu_tanh" ? Activation{gelu, 0, Activation::kTanhGelu} : Activation{};
}

// Where the channels and the spatial axes are in the shapes of one call.
class Axes {
 public:
  Axes(std::size_t rank, bool channels_last)
      : rank_(rank),
        first_spatial_(channels_last ? 1 : 2),
        channel_(channels_last ? rank - 1 : 1) {}

  int first_axis() const { return kAxes + 2 - static_cast<int>(rank_); }
  std::int64_t channels(const TensorDesc& tensor) const { return tensor.shape[channel_]; }
  std::int64_t extent(const TensorDesc& tensor, int axis) const {
    return tensor.shape[place(axis)];
  }

  Layout layout_of(const TensorDesc* tensor) const {
    if (tensor == nullptr) return {};
    const auto stride = [&](std::size_t at) {
      return tensor->shape[at] == 1 ? 0 : tensor->strides[at];
    };
    if (tensor->rank() != rank_) return {true, stride(0), stride(1)};
    Layout layout{true, stride(0), stride(channel_)};
    for (int axis = first_axis(); axis < kAxes; ++axis) layout.axes[axis] = stride(place(axis));
    return layout;
  }

 private:
  std::size_t place(int axis) const { return first_spatial_ + axis - first_axis(); }

  std::size_t rank_;
  std::size_t first_spatial_;
  std::size_t channel_;
};

// Moves the outer axes one place inwards, over the one at `gone`.
template <typename T>
void close_gap(std::array<T, kAxes>& values, int gone) {
  std::shift_right(values.begin(), values.begin() + gone + 1, 1);
  values[0] = {};
}

// Long rows keep vectors full, and spare divisions.
void merge_axes(Problem& problem) {
  const std::array layouts = {&problem.x,     &problem.skip, &problem.scale,
                              &problem.shift, &problem.past, &problem.y};
  for (int inner = kAxes - 1, tries = 1; tries < kAxes; ++tries) {
    const Axis outside = problem.axes[inner - 1];
    Axis& inside = problem.axes[inner];
    const auto is_simple = [](const Axis& axis) { return axis.is_plain() && axis.factor == 1; };
    const auto steps_evenly = [&](const Layout* layout) {
      return layout->axes[inner - 1] == layout->axes[inner] * inside.extent;
    };
    int gone = inner - 1;
    if (is_simple(inside) && inside.extent == 1) {
      gone = inner;
    } else if (is_simple(inside) && is_simple(outside) &&
               std::ranges::all_of(layouts, steps_evenly)) {
      inside.output = inside.extent *= outside.extent;
    } else if (!is_simple(outside) || outside.extent != 1) {
      --inner;
      continue;
    }
    close_gap(problem.axes, gone);
    for (Layout* layout : layouts) close_gap(layout->axes, gone);
  }
}

}  // namespace

bool Problem::is_plain() const {
  return measures_groups() && y == x && !scale.is_given && !shift.is_given &&
         output_channels == norm.channels && std::ranges::all_of(axes, &Axis::is_plain);
}

Pointers Problem::given(Pointers pointers) const {
  const auto keep_if = [](bool is_given, const void*& pointer) {
    if (!is_given) pointer = nullptr;
  };
  keep_if(has_gamma, pointers.gamma);
  keep_if(has_beta, pointers.beta);
  keep_if(skip.is_given, pointers.skip);
  keep_if(norm.has_bias, pointers.bias);
  keep_if(scale.is_given, pointers.scale);
  keep_if(shift.is_given, pointers.shift);
  return pointers;
}

Problem problem_of(const Tensors& tensors, const Attributes& attributes) {
  const TensorView& x = tensors.x;
  const TensorView* const gamma = unless_empty(tensors.gamma);
  const TensorView* const beta = unless_empty(tensors.beta);
  const TensorView* const skip = unless_empty(tensors.skip);
  const TensorView* const scale = unless_empty(tensors.scale);
  const TensorView* const shift = unless_empty(tensors.shift);
  const TensorView* const past = unless_empty(tensors.past);
  if (tensors.sum != nullptr && skip == nullptr)
    throw Error(ErrorKind::refused, "the output S needs a skip");
  const Axes shapes(x.rank(), attributes.channels_last == 1);
  const Activation activation = activation_of(attributes);
  Problem problem{.norm = group_norm_op::problem_of(
                      {x, gamma, beta, skip, unless_empty(tensors.bias), x, tensors.sum},
                      {attributes.groups.value_or(1), attributes.epsilon.value_or(0),
                       activation.kind == Activation::Kind::silu, attributes.channels_last}),
                  .statistic = statistic_of(attributes),
                  .activation = activation,
                  .output_channels = tensors.y != nullptr ? shapes.channels(*tensors.y) : 0,
                  .parts = tensors.moments != nullptr ? tensors.moments->shape[0] : -1,
                  .x = shapes.layout_of(&x),
                  .skip = shapes.layout_of(skip),
                  .scale = shapes.layout_of(scale),
                  .shift = shapes.layout_of(shift),
                  .past = shapes.layout_of(past),
                  .y = shapes.layout_of(tensors.y),
                  .has_gamma = gamma != nullptr,
                  .has_beta = beta != nullptr,
                  .repeats_edges = attributes.pad_mode == "edge",
                  .has_pixels = true};
  if (tensors.y == nullptr || !attributes.pad_before) return problem;
  const TensorView* const coarse = scale != nullptr ? scale : shift;
  for (int i = shapes.first_axis(); i < kAxes; ++i) {
    Axis& axis = problem.axes[i];
    axis.before = (*attributes.pad_before)[i - shapes.first_axis()];
    if (past != nullptr && i == shapes.first_axis()) axis.past = shapes.extent(*past, i);
    axis.extent = shapes.extent(x, i);
    axis.output = shapes.extent(*tensors.y, i);
    if (coarse != nullptr && shapes.extent(*coarse, i) > 1)
      axis.factor = std::max<std::int64_t>(axis.extent / shapes.extent(*coarse, i), 1);
    problem.has_pixels &= axis.past + axis.extent > 0;
  }
  merge_axes(problem);
  // With one channel, only a padded pitch tells.
  const bool has_pitch = std::max(problem.x.axes[kAxes - 1], problem.y.axes[kAxes - 1]) > 1;
  problem.channels_last = problem.y.channel == 1 || (problem.y.channel == 0 && has_pitch);
  return problem;
}

}  // namespace fused_norm_op
