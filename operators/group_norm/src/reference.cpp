// Group norm in float64. It shares no code with the kernels, so that it can judge them.

#include <cmath>
#include <limits>
#include <optional>

#include <opwright/sdk/cpu/parallel.hpp>
#include <opwright/sdk/elements.hpp>

#include "operators.hpp"

namespace group_norm_op {
namespace {

using namespace opwright;

struct Settings {
  std::int64_t groups;
  float epsilon;
  bool silu;
  std::size_t channel_axis;
};

// All of one shape.
struct Operands {
  TensorView x, gamma, beta, y;
  std::optional<TensorView> skip, bias, sum;
};

Operands operands_of(const Tensors& tensors, std::size_t channel_axis) {
  static constexpr float kOne = 1;
  static constexpr float kZero = 0;
  const TensorView& x = tensors.x;
  const std::int64_t channels = x.shape[channel_axis];
  const auto broadcast = [&](const void* data, DType dtype, std::int64_t sample_stride,
                             std::int64_t channel_stride) {
    Dims strides = x.shape;
    std::ranges::fill(strides, 0);
    strides[0] = sample_stride;
    strides[channel_axis] = channel_stride;
    return TensorView(data, {dtype, x.shape, strides});
  };
  const auto per_channel = [&](const TensorView* tensor, const float& otherwise) {
    return tensor != nullptr ? broadcast(tensor->data, tensor->dtype, 0, 1)
                             : broadcast(&otherwise, DType::float32, 0, 0);
  };
  Operands operands{x, per_channel(tensors.gamma, kOne), per_channel(tensors.beta, kZero),
                    tensors.y};
  if (const TensorView* skip = tensors.skip)
    operands.skip =
        skip->shape == x.shape ? *skip : broadcast(skip->data, skip->dtype, channels, 1);
  if (tensors.bias != nullptr) operands.bias = per_channel(tensors.bias, kZero);
  if (tensors.sum != nullptr) operands.sum = *tensors.sum;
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

void reference_outputs(const Tensors& tensors, const Attributes& attributes) {
  if (tensors.x.element_count() == 0) return;
  const Settings settings{attributes.groups, attributes.epsilon, attributes.activation == 1,
                          attributes.channels_last == 1 ? tensors.x.rank() - 1 : 1};
  const Operands all = operands_of(tensors, settings.channel_axis);
  cpu::parallel_for(default_thread_pool(), all.x.shape[0] * settings.groups, [&](std::int64_t i) {
    normalise(group_of(all, settings, i / settings.groups, i % settings.groups), settings);
  });
}

}  // namespace group_norm_op
