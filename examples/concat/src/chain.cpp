#include "chain.hpp"

void chain_op::cpu(const Tensors& tensors, const Attributes& attributes,
                   const opwright::Context& context) {
  opwright::dispatch<float, opwright::Half, opwright::Float8E4M3>(
      tensors.y.dtype, [&]<typename T>(std::type_identity<T>) {
        opwright::for_each_index(context, tensors.y.element_count(), Chain<T>(tensors, attributes));
      });
}
