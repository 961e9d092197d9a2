#include <algorithm>

#include "errors.hpp"
#include "operators.hpp"

// `values` has room for the bound, and only its first `count` elements need to be written.
void unique_op::cpu(const Tensors& tensors, const Attributes& /*attributes*/,
                    const opwright::Context& /*context*/) {
  const auto* x = tensors.x.as<const std::int32_t>();
  std::vector<std::int32_t> sorted(x, x + tensors.x.element_count());
  std::ranges::sort(sorted);
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
  if (std::ssize(sorted) > tensors.values.element_count())
    throw opwright::Error(opwright::ErrorKind::refused, kOverTheLimit);
  std::ranges::copy(sorted, tensors.values.as<std::int32_t>());
  *tensors.count.as<std::int32_t>() = static_cast<std::int32_t>(sorted.size());
}
