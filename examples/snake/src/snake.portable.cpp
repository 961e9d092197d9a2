#include <opwright/portable.hpp>

#include "operators.hpp"

void snake_op::cpu_and_cuda(const Tensors& tensors, const Attributes& attributes,
                            const opwright::Context& context) {
  const auto snake = OPWRIGHT_LAMBDA(auto x) {
    const auto wave = sin(attributes.alpha * x);
    return x + wave * wave / attributes.alpha;
  };
  opwright::portable::map(context, tensors.y, {tensors.x}, snake);
}
