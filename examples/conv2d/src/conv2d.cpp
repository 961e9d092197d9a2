#include "convolution.hpp"

void conv2d_op::infer_shapes(const Shapes& shapes, const Attributes& attributes) {
  const auto extent = [&](int i) {
    const opwright::Size padded = shapes.x[2 + i] + attributes.pads[i] + attributes.pads[2 + i];
    const opwright::Size reach = (shapes.weight[2 + i] - 1) * attributes.dilations[i] + 1;
    return (padded - reach) / attributes.strides[i] + 1;
  };
  shapes.y = {shapes.x[0], shapes.weight[0], extent(0), extent(1)};
}

void conv2d_op::cpu(const Tensors& tensors, const Attributes& attributes,
                    const opwright::Context& context) {
  opwright::dispatch_float(tensors.x.dtype, [&]<typename T>(std::type_identity<T>) {
    opwright::for_each_index(context, tensors.y.element_count(),
                             Convolution<T>(tensors, attributes), /*grain=*/64);
  });
}
