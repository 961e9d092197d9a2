#include "ops/group_norm/problem.hpp"

namespace opwright::group_norm_op {
namespace {

enum Input { kX, kGamma, kBeta, kSkip, kBias };
enum Output { kY, kSum };

Skip skip_of(const Call& call) {
  if (call.inputs.size() <= kSkip) return Skip::none;
  const TensorDesc& skip = *call.inputs[kSkip];
  const TensorDesc& x = *call.inputs[kX];
  return skip.shape == x.shape && skip.has_strides(x.strides) ? Skip::full : Skip::per_channel;
}

// The distance between neighbouring pixels, which only an axis of more than one can show.
std::int64_t pitch_of(const TensorDesc& x, std::size_t channel_axis) {
  for (std::size_t axis = x.rank(); axis-- > 0;) {
    if (axis != channel_axis && x.shape[axis] > 1) return x.strides[axis];
  }
  return x.shape[channel_axis];
}

}  // namespace

Problem problem_of(const Call& call) {
  const Attributes& attributes = call.attributes;
  const bool is_plugin = attributes.contains("num_groups");
  const auto is_set = [&](const char* name) {
    return !is_plugin && attributes.at(name).as_int() == 1;
  };

  const TensorDesc& x = *call.inputs[kX];
  const std::size_t channel_axis = is_set("channels_last") ? x.rank() - 1 : 1;
  const std::int64_t channels = x.shape[channel_axis];
  const std::int64_t pixels =
      product(std::span(x.shape).subspan(channel_axis == 1 ? 2 : 1, x.rank() - 2));
  // With one pixel or one channel the layouts coincide: take the one with the longer rows.
  const bool channels_last = !x.is_linear() || pixels == 1 || (channel_axis != 1 && channels > 1);
  const Skip skip = skip_of(call);
  return {
      .dtype = x.dtype,
      .gamma_dtype = call.inputs[kGamma]->dtype,
      .beta_dtype = call.inputs[kBeta]->dtype,
      .samples = x.shape[0],
      .channels = channels,
      .pixels = pixels,
      .groups = attributes.at(is_plugin ? "num_groups" : "groups").as_int(),
      .pitch = x.is_linear() ? channels : pitch_of(x, channel_axis),
      .channels_last = channels_last,
      .epsilon = static_cast<float>(attributes.at(is_plugin ? "eps" : "epsilon").as_float()),
      .silu = is_set("activation"),
      .skip = skip,
      .has_bias = skip != Skip::none && call.inputs[kBias].has_value(),
      .has_sum = skip != Skip::none && call.outputs[kSum].has_value(),
  };
}

Pointers pointers_of(const Problem& problem, Views inputs, Views outputs) {
  return {
      .x = inputs[kX].data,
      .gamma = inputs[kGamma].data,
      .beta = inputs[kBeta].data,
      .skip = problem.skip != Skip::none ? inputs[kSkip].data : nullptr,
      .bias = problem.has_bias ? inputs[kBias].data : nullptr,
      .y = outputs[kY].data,
      .sum = problem.has_sum ? outputs[kSum].data : nullptr,
  };
}

}  // namespace opwright::group_norm_op
