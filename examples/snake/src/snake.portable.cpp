#include <opwright/portable.hpp>

#include "operators.hpp"

void snake_op::cpu_and_cuda(const Tensors& tensors, const Attributes& attributes,
                            const opwright::Context& context) {
  const float alpha = attributes.alpha;
  opwright::portable::map(
      context, tensors.y, {tensors.x}, OPWRIGHT_LAMBDA(auto x) {
        const auto wave = sin(alpha * x);
        return x + wave * wave / alpha;
      });
}
