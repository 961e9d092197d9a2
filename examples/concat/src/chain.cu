#include <cuda_fp8.h>

#include <opwright/plugin.cuh>

#include "chain.hpp"

void chain_op::cuda(const Tensors& tensors, const Attributes& attributes,
                    const opwright::Context& context) {
  const auto launch = [&]<typename T>(std::type_identity<T>) {
    opwright::launch_for_each_index(context, tensors.y.element_count(),
                                    Chain<T>(tensors, attributes));
  };
  if (tensors.y.dtype == opwright::DType::float8_e4m3fn)
    return launch(std::type_identity<__nv_fp8_e4m3>());
  opwright::dispatch_cuda_float(tensors.y.dtype, launch);
}
