#include "pooling.hpp"

// What `opwright test` fills the inputs with: boxes about the size of the image, and its indices.
std::optional<opwright::ValueRange> roi_align_trt_op::input_range(const opwright::Call& call,
                                                                  std::size_t input) {
  const opwright::Dims shape = call.inputs[0].value_or(opwright::TensorDesc()).shape;
  if (input == 1) return {{-2, 2.5 * static_cast<double>(shape[3])}};
  if (input == 2) return {{0, static_cast<double>(shape[0])}};
  return std::nullopt;
}

void roi_align_trt_op::cpu(const Tensors& tensors, const Attributes& attributes,
                           const opwright::Context& context) {
  opwright::dispatch_float(tensors.x.dtype, [&]<typename T>(std::type_identity<T>) {
    opwright::for_each_index(context, tensors.y.element_count(), Pooling<T>(tensors, attributes),
                             /*grain=*/256);
  });
}
