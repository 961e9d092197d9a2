#include <opwright/plugin.cuh>

#include "nearest.hpp"

void resize_op::cuda(const Tensors& tensors, const Attributes& /*attributes*/,
                     const opwright::Context& context) {
  opwright::launch_for_each_index(context, tensors.y.element_count(), Nearest(tensors));
}
