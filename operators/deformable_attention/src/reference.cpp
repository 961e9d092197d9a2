// Deformable attention with float32 coordinates and float64 sums. It shares no code with the
// kernels, so that it can judge them.

#include <algorithm>
#include <cmath>
#include <vector>

#include <opwright/sdk/cpu/parallel.hpp>
#include <opwright/sdk/elements.hpp>

#include "operators.hpp"

namespace deformable_attention_op {

using namespace opwright;

namespace {

struct Level {
  double height;
  double width;
  double start;
};

// Empty for a level that does not lie within the value.
std::vector<std::optional<Level>> levels_of(const Tensors& tensors) {
  std::vector<std::optional<Level>> levels(tensors.spatial_shapes.shape[0]);
  for (std::int64_t i = 0; i < std::ssize(levels); ++i) {
    std::array<double, 2> sides;
    std::array<double, 1> start;
    read_elements(tensors.spatial_shapes, 2 * i, sides);
    read_elements(tensors.level_start_index, i, start);
    const double end = start[0] + sides[0] * sides[1];
    if (std::ranges::min(sides) < 1 || std::ranges::max(sides) > 0x1p24 || start[0] < 0 ||
        end > static_cast<double>(tensors.value.shape[1]))
      continue;
    levels[i] = {sides[0], sides[1], start[0]};
  }
  return levels;
}

// `head` is that head's part of the first pixel.
void add_sample(const double* head, std::int64_t pixel_stride, const Level& level,
                const double* location, double weight, std::span<double> sums) {
  const double x = static_cast<float>(location[0]) * static_cast<float>(level.width) - 0.5F;
  const double y = static_cast<float>(location[1]) * static_cast<float>(level.height) - 0.5F;
  if (!(x > -1 && y > -1)) return;
  for (const double row : {std::floor(y), std::floor(y) + 1}) {
    for (const double column : {std::floor(x), std::floor(x) + 1}) {
      if (row < 0 || row >= level.height || column < 0 || column >= level.width) continue;
      const double share = weight * (1 - std::abs(y - row)) * (1 - std::abs(x - column));
      const auto pixel = static_cast<std::int64_t>(level.start + row * level.width + column);
      const double* values = head + pixel * pixel_stride;
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += share * values[i];
    }
  }
}

}  // namespace

void reference_outputs(const Tensors& tensors, const Attributes& /*attributes*/) {
  const TensorView& output = tensors.output;
  if (output.element_count() == 0) return;
  const Tensor value = convert_elements(tensors.value, DType::float64);
  const std::vector<std::optional<Level>> levels = levels_of(tensors);
  const std::int64_t heads = output.shape[2];
  const std::int64_t head_size = output.shape[3];
  const std::int64_t points = tensors.attention_weights.shape[4];
  const std::int64_t samples = std::ssize(levels) * points;
  std::fill_n(output.as<double>(), output.element_count(), 0);
  if (samples == 0) return;
  cpu::parallel_for(
      default_thread_pool(), output.shape[0] * output.shape[1], [&](std::int64_t row) {
        std::vector<double> weights(heads * samples);
        std::vector<double> locations(2 * weights.size());
        read_elements(tensors.attention_weights, row * std::ssize(weights), weights);
        read_elements(tensors.sampling_locations, row * std::ssize(locations), locations);
        const double* image = value.as<double>() + row / output.shape[1] * value.strides[0];
        for (std::int64_t i = 0; i < std::ssize(weights); ++i) {
          const std::int64_t head = i / samples;
          const std::optional<Level>& level = levels[i % samples / points];
          if (!level) continue;
          add_sample(image + head * head_size, heads * head_size, *level, &locations[2 * i],
                     weights[i],
                     std::span(output.as<double>() + (row * heads + head) * head_size, head_size));
        }
      });
}

std::optional<ValueRange> input_range(const Call& call, std::size_t input) {
  // Any level then lies within the value.
  const auto pixels = static_cast<double>(call.inputs[0].value_or(TensorDesc()).shape[1]);
  const double side = std::max(std::floor(std::sqrt(pixels / 2)), 1.0);
  if (input == 1) return ValueRange{1, side + 1};
  if (input == 2) return ValueRange{0, std::max(pixels - side * side, 0.0) + 1};
  if (input == 3) return ValueRange{-0.1, 1.1};
  return std::nullopt;
}

}  // namespace deformable_attention_op
