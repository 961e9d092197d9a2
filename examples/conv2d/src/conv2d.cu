#include <opwright/plugin.cuh>

#include "convolution.hpp"

void conv2d_op::cuda(const Tensors& tensors, const Attributes& attributes,
                     const opwright::Context& context) {
  opwright::dispatch_cuda_float(tensors.x.dtype, [&]<typename T>(std::type_identity<T>) {
    opwright::launch_for_each_index(context, tensors.y.element_count(),
                                    Convolution<T>(tensors, attributes));
  });
}
