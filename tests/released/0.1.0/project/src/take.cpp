#include "operators.hpp"

void take_op::infer_shapes(const Shapes& shapes, const Attributes& attributes) {
  shapes.y = {shapes.rows[0], shapes.table[1]};
}

std::size_t take_op::workspace_size(const Tensors& tensors, const Attributes& attributes,
                                    opwright::Device device) {
  return device.is_cuda() ? 0 : tensors.y.element_count() * sizeof(float);
}

std::optional<opwright::ValueRange> take_op::input_range(const opwright::Call& call,
                                                         std::size_t input) {
  if (input != 1) return std::nullopt;
  return opwright::ValueRange{0, static_cast<double>(call.inputs[0]->shape[0])};
}

void take_op::cpu(const Tensors& tensors, const Attributes& attributes,
                  const opwright::Context& context) {
  const std::int64_t width = tensors.table.shape[1];
  const float scale = attributes.sign == "minus" ? -attributes.scale : attributes.scale;
  auto* sums = reinterpret_cast<float*>(context.workspace.data());
  opwright::dispatch_float(tensors.y.dtype, [&]<typename T>(std::type_identity<T>) {
    opwright::for_each_index(context, tensors.y.element_count(), [&](std::int64_t i) {
      const std::int64_t row = tensors.rows.as<std::int32_t>()[i / width];
      sums[i] = scale * static_cast<float>(tensors.table.as<T>()[row * width + i % width]);
      if (tensors.bias != nullptr) sums[i] += static_cast<float>(tensors.bias->as<T>()[i % width]);
      tensors.y.as<T>()[i] =
          static_cast<T>(sums[i] + attributes.offsets[0] + attributes.offsets[1]);
    });
  });
}
