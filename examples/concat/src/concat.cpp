#include "concat.hpp"

void concat_op::cpu(const Tensors& tensors, const Attributes& /*attributes*/,
                    const opwright::Context& context) {
  for_each_part(tensors, [&](const Placement& part) {
    opwright::for_each_index(context, part.rows * part.width, part);
  });
}
