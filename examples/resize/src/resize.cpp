#include "nearest.hpp"

void resize_op::cpu(const Tensors& tensors, const Attributes& /*attributes*/,
                    const opwright::Context& context) {
  opwright::for_each_index(context, tensors.y.element_count(), Nearest(tensors));
}
