// Group norm in float64. It shares no code with the kernels, so that it can judge them.

#include <cmath>
#include <limits>
#include <optional>

#include "core/elements.hpp"
#include "kernels/cpu/parallel.hpp"
#include "ops/group_norm/kernels.hpp"

namespace opwright::group_norm_op {
namespace {

struct Settings {
  std::int64_t groups;
  float epsilon;
  bool silu;
  std::size_t channel_axis;
};

Settings settings_of(const Call& call) {
  const Attributes& attributes = call.attributes;
  const auto epsilon = [&](const char* name) {
    return static_cast<float>(attributes.at(name).as_float());
  };
  if (attributes.contains("num_groups")) {
    return {attributes.at("num_groups").as_int(), epsilon("eps"), false, 1};
  }
  return {attributes.at("groups").as_int(), epsilon("epsilon"),
          attributes.at("activation").as_int() == 1,
          attributes.at("channels_last").as_int() == 1 ? call.inputs[0]->rank() - 1 : 1};
}

// All of one shape.
struct Operands {
  TensorView x, gamma, beta, y;
  std::optional<TensorView> skip, bias, sum;
};

Operands operands_of(const Call& call, Views inputs, Views outputs, std::size_t channel_axis) {
  const TensorView& x = inputs[0];
  // From one value for each channel, or for each sample and channel.
  const auto broadcast = [&](const TensorView& tensor) {
    Dims strides = x.shape;
    std::ranges::fill(strides, 0);
    if (tensor.rank() > 1) strides[0] = tensor.strides[0];
    strides[channel_axis] = tensor.strides.back();
    return TensorView(tensor.data, {tensor.dtype, x.shape, strides});
  };
  const auto flat = [](const TensorView& tensor) {
    return TensorView(tensor.data, {tensor.dtype, {tensor.element_count()}});
  };
  Operands operands{x, broadcast(flat(inputs[1])), broadcast(flat(inputs[2])), outputs[0]};
  if (call.inputs.size() > 3) {
    operands.skip = inputs[3].shape == x.shape ? inputs[3] : broadcast(inputs[3]);
    if (call.inputs[4]) operands.bias = broadcast(inputs[4]);
    if (call.outputs[1]) operands.sum = outputs[1];
  }
  return operands;
}

Operands group_of(Operands all, const Settings& settings, std::int64_t sample, std::int64_t group) {
  const std::size_t axis = settings.channel_axis;
  const std::int64_t channels = all.x.shape[axis] / settings.groups;
  const auto narrow = [&](TensorView& tensor) {
    const std::int64_t offset =
        sample * tensor.strides[0] + group * channels * tensor.strides[axis];
    tensor.data = tensor.as<std::byte>() + offset * size_of(tensor.dtype);
    tensor.shape[0] = 1;
    tensor.shape[axis] = channels;
  };
  for (TensorView* tensor : {&all.x, &all.gamma, &all.beta, &all.y}) narrow(*tensor);
  for (auto* tensor : {&all.skip, &all.bias, &all.sum}) {
    if (*tensor) narrow(**tensor);
  }
  return all;
}

// What is normalised: X, or (X + skip) + bias in float32, rounded once to X's type.
std::span<double> read_sum(const Operands& group, std::int64_t first, std::size_t size,
                           Chunk<double>& chunk) {
  const std::span<double> values = read_chunk(group.x, first, size, chunk);
  if (!group.skip) return values;
  for (const auto* term : {&group.skip, &group.bias}) {
    if (!*term) continue;
    Chunk<double> terms;
    read_chunk(**term, first, size, terms);
    for (std::size_t i = 0; i < size; ++i) {
      values[i] = static_cast<float>(values[i]) + static_cast<float>(terms[i]);
    }
  }
  for (double& value : values) value = round_to(group.x.dtype, value);
  return values;
}

void normalise(const Operands& group, const Settings& settings) {
  const std::int64_t count = group.x.element_count();
  Chunk<double> chunk;

  // Y holds the sum between the passes.
  double total = 0;
  for_each_chunk(0, count, [&](std::int64_t first, std::size_t size) {
    const std::span<double> values = read_sum(group, first, size, chunk);
    for (const double value : values) total += value;
    write_elements(group.y, first, values);
    if (group.sum) write_elements(*group.sum, first, values);
  });
  const double mean = total / static_cast<double>(count);

  double squares = 0;
  for_each_chunk(0, count, [&](std::int64_t first, std::size_t size) {
    for (const double value : read_chunk(group.y, first, size, chunk)) {
      squares += (value - mean) * (value - mean);
    }
  });
  const double variance = squares / static_cast<double>(count);
  const bool overflows = variance > std::numeric_limits<float>::max();
  const double scale = overflows ? NAN : 1 / std::sqrt(variance + settings.epsilon);

  for_each_chunk(0, count, [&](std::int64_t first, std::size_t size) {
    Chunk<double> gamma;
    Chunk<double> beta;
    read_chunk(group.gamma, first, size, gamma);
    read_chunk(group.beta, first, size, beta);
    const std::span<double> values = read_chunk(group.y, first, size, chunk);
    for (std::size_t i = 0; i < size; ++i) {
      const double y = gamma[i] * (values[i] - mean) * scale + beta[i];
      values[i] = settings.silu ? y / (1 + std::exp(-y)) : y;
    }
    write_elements(group.y, first, values);
  });
}

}  // namespace

void reference(const Call& call, Views inputs, Views outputs) {
  if (inputs[0].element_count() == 0) return;
  const Settings settings = settings_of(call);
  const Operands all = operands_of(call, inputs, outputs, settings.channel_axis);
  cpu::parallel_for(default_thread_pool(), all.x.shape[0] * settings.groups, [&](std::int64_t i) {
    normalise(group_of(all, settings, i / settings.groups, i % settings.groups), settings);
  });
}

}  // namespace opwright::group_norm_op
