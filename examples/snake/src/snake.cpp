#include <cmath>

#include "operators.hpp"

void snake_op::cpu(const Tensors& tensors, const Attributes& attributes,
                   const opwright::Context& context) {
  opwright::dispatch_float(tensors.x.dtype, [&]<typename T>(std::type_identity<T>) {
    opwright::for_each_index(context, tensors.x.element_count(), [&](std::int64_t i) {
      const auto x = static_cast<float>(tensors.x.as<T>()[i]);
      const float wave = std::sin(attributes.alpha * x);
      tensors.y.as<T>()[i] = static_cast<T>(x + wave * wave / attributes.alpha);
    });
  });
}
