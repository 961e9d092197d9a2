#include <opwright/plugin.cuh>

#include "operators.hpp"

template <typename T>
__global__ void snake(const T* x, T* y, std::int64_t count, float alpha) {
  const std::int64_t i = opwright::thread_index();
  if (i >= count) return;
  const float value = x[i];
  const float wave = sinf(alpha * value);
  y[i] = value + wave * wave / alpha;
}

void snake_op::cuda(const Tensors& tensors, const Attributes& attributes,
                    const opwright::Context& context) {
  const std::int64_t count = tensors.x.element_count();
  opwright::dispatch_cuda_float(tensors.x.dtype, [&]<typename T>(std::type_identity<T>) {
    snake<<<opwright::blocks_for(count), opwright::kBlockThreads, 0, context.stream>>>(
        tensors.x.as<T>(), tensors.y.as<T>(), count, attributes.alpha);
  });
}
