// For Echo in awkward.tpg.yml: each row of the output shows what the function was given.

#include <algorithm>

#include "operators.hpp"

std::size_t echo_op::workspace_size(const Tensors& tensors, const Attributes&, opwright::Device) {
  return 100 * tensors.input_3.shape[0];
}

void echo_op::cpu(const Tensors& tensors, const Attributes& attributes,
                  const opwright::Context& context) {
  static_assert(std::is_same_v<decltype(attributes.x_y), double>);
  static_assert(std::is_same_v<decltype(attributes.n2nd), std::int16_t>);
  opwright::for_each_index(
      context, tensors.class_.shape[0],
      [&](std::int64_t i) {
        const float second = tensors.input_3_2.as<float>()[2 * i];
        if (second < 0) throw opwright::Error(opwright::ErrorKind::refused, "a negative input");
        const double row[] = {second,
                              attributes.x_y,
                              attributes.errno_,
                              attributes.half,
                              1.0 * attributes.null,
                              1.0 * attributes.n2nd,
                              1.0 * attributes.int_,
                              1.0 * attributes.pads.back(),
                              attributes.scales.back(),
                              attributes.a == ")\"; ?\?/ é\\" ? 1.0 : 0.0,
                              1.0 * context.workspace.size()};
        std::ranges::copy(row, tensors.class_.as<float>() + i * std::size(row));
      },
      /*grain=*/1);
}
