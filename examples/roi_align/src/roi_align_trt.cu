#include <opwright/plugin.cuh>

#include "pooling.hpp"

void roi_align_trt_op::cuda(const Tensors& tensors, const Attributes& attributes,
                            const opwright::Context& context) {
  opwright::dispatch_cuda_float(tensors.x.dtype, [&]<typename T>(std::type_identity<T>) {
    opwright::launch_for_each_index(context, tensors.y.element_count(),
                                    Pooling<T>(tensors, attributes));
  });
}
