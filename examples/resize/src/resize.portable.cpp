#include <opwright/portable.hpp>

#include "operators.hpp"

// A kernel is not given a shape input: it reads the output's shape.
void resize_op::cpu_and_cuda(const Tensors& tensors, const Attributes& /*attributes*/,
                             const opwright::Context& context) {
  const std::int64_t height = tensors.y.shape[2], width = tensors.y.shape[3];
  opwright::portable::gather<4>(
      context, tensors.y, {tensors.x},
      OPWRIGHT_LAMBDA(const auto& x, auto image, auto channel, auto row, auto column) {
        return x(image, channel, row * x.extent(2) / height, column * x.extent(3) / width);
      });
}
