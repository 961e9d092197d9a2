#include "testing/data.hpp"

#include <cmath>
#include <numbers>

#include "testing/poison.hpp"

namespace opwright {

// Box and Muller's method, for a variance of 1/2. Entries come in opposite pairs, so that long
// sums do not drift.
const double* Random::normal_table() {
  static const std::array<double, kNormals> table = [] {
    constexpr std::size_t kPairs = kNormals / 2;
    std::array<double, kNormals> values{};
    for (std::size_t pair = 0; pair < kPairs; ++pair) {
      const double middle = static_cast<double>(pair) + 0.5;
      const double angle = 2 * std::numbers::pi * std::numbers::phi * middle;
      values[2 * pair] = std::sqrt(-std::log(middle / kPairs)) * std::cos(angle);
      values[2 * pair + 1] = -values[2 * pair];
    }
    return values;
  }();
  return table.data();
}

Tensor blank_tensor(const TensorDesc& desc) {
  Tensor tensor(desc);
  if (has_gaps(desc)) poison(storage_of(tensor));
  return tensor;
}

Tensor tensor_of(const Attribute& attribute, DType dtype) {
  Tensor tensor({dtype, attribute.shape()});
  std::visit(
      [&]<typename T>(const T& value) {
        if constexpr (std::is_arithmetic_v<T>) {
          write_elements(tensor, 0, std::span<const T>(&value, 1));
        } else if constexpr (!std::is_same_v<T, std::string> &&
                             !std::is_same_v<T, std::vector<std::string>>) {
          write_elements(tensor, 0, std::span(value));
        }
      },
      attribute.value());
  return tensor;
}

Tensor normal_tensor(const TensorDesc& desc, Random random, double mean, double spread) {
  return make_tensor(desc, [=](std::int64_t i) { return mean + spread * random.normal(i); });
}

Tensor uniform_tensor(const TensorDesc& desc, Random random, std::optional<ValueRange> range) {
  const bool is_float = is_floating(desc.dtype);
  const ValueRange within = range.value_or(is_float ? ValueRange{-1, 1} : ValueRange{0, 10});
  // An element that a stride of 0 repeats is drawn once, or threads would race to write it.
  TensorDesc distinct = desc;
  for (std::size_t axis = 0; axis < desc.rank(); ++axis) {
    if (desc.strides[axis] == 0 && desc.shape[axis] > 1) distinct.shape[axis] = 1;
  }
  Tensor tensor = make_tensor(distinct, [=](std::int64_t i) {
    const double value = within.low + (within.high - within.low) * random.uniform(i);
    return is_float ? value : std::floor(value);
  });
  tensor.shape = desc.shape;
  return tensor;
}

}  // namespace opwright
