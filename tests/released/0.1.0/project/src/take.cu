#include <opwright/plugin.cuh>

#include "operators.hpp"

template <typename T>
__global__ void take(const T* table, const std::int32_t* rows, const T* bias, T* y,
                     std::int64_t count, std::int64_t width, float scale, float offset) {
  const std::int64_t i = opwright::thread_index();
  if (i >= count) return;
  const float taken = table[rows[i / width] * width + i % width];
  y[i] = scale * taken + (bias != nullptr ? static_cast<float>(bias[i % width]) : 0) + offset;
}

void take_op::cuda(const Tensors& tensors, const Attributes& attributes,
                   const opwright::Context& context) {
  const std::int64_t count = tensors.y.element_count();
  opwright::dispatch_cuda_float(tensors.y.dtype, [&]<typename T>(std::type_identity<T>) {
    take<<<opwright::blocks_for(count), opwright::kBlockThreads, 0, context.stream>>>(
        tensors.table.as<T>(), tensors.rows.as<std::int32_t>(),
        tensors.bias != nullptr ? tensors.bias->as<T>() : nullptr, tensors.y.as<T>(), count,
        tensors.table.shape[1], attributes.sign == "minus" ? -attributes.scale : attributes.scale,
        attributes.offsets[0] + attributes.offsets[1]);
  });
}
