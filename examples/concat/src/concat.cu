#include <opwright/plugin.cuh>

#include "concat.hpp"

void concat_op::cuda(const Tensors& tensors, const Attributes& /*attributes*/,
                     const opwright::Context& context) {
  for_each_part(tensors, [&](const Placement& part) {
    opwright::launch_for_each_index(context, part.rows * part.width, part);
  });
}
