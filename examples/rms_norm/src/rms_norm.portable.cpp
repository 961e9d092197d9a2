#include <opwright/portable.hpp>

#include "operators.hpp"

void rms_norm_op::cpu_and_cuda(const Tensors& tensors, const Attributes& attributes,
                               const opwright::Context& context) {
  using namespace opwright::portable;
  const auto width = static_cast<float>(tensors.x.shape.back());
  const float epsilon = attributes.epsilon;
  reduce_then_map(
      context, tensors.y, {tensors.x, tensors.weight}, -1,
      sum_of(OPWRIGHT_LAMBDA(auto x, auto /*weight*/) { return x * x; }),
      OPWRIGHT_LAMBDA(auto x, auto weight, auto squares) {
        return x * rsqrt(squares / width + epsilon) * weight;
      });
}
