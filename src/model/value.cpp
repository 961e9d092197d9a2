#include "model/value.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace opwright::onnx {
namespace {

// Exporters write these for an extent that they know nothing of. Two such are not equal.
bool is_placeholder(const std::string& name) {
  return name.empty() || name == "?" || name == "None" || name == "-1" || name.starts_with("unk__");
}

// The elements of a tensor whose C++ type is T, as Number. Empty if they cannot be had.
template <typename Number, typename T>
std::vector<Number> elements_of(const Tensor& tensor, const ModelFile& file) {
  const std::string bytes =
      tensor.is_external() ? file.external_bytes(tensor).value_or("") : tensor.raw_data;
  std::vector<Number> numbers;
  for (std::size_t at = 0; at + sizeof(T) <= bytes.size(); at += sizeof(T)) {
    std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T> element;
    std::memcpy(&element, &bytes[at], sizeof element);
    numbers.push_back(static_cast<Number>(element));
  }
  if constexpr (std::is_class_v<T>) {
    for (const std::int64_t bits : tensor.int32_data)
      numbers.push_back(static_cast<Number>(std::bit_cast<T>(static_cast<std::uint16_t>(bits))));
  } else if constexpr (std::is_floating_point_v<T>) {
    numbers.insert(numbers.end(), tensor.float_data.begin(), tensor.float_data.end());
  } else {
    numbers.insert(numbers.end(), tensor.int32_data.begin(), tensor.int32_data.end());
    numbers.insert(numbers.end(), tensor.int64_data.begin(), tensor.int64_data.end());
  }
  return numbers;
}

}  // namespace

std::optional<Ints> Value::integers() const {
  if (!elements) return std::nullopt;
  Ints numbers;
  for (const Size& element : *elements) {
    if (!element.number()) return std::nullopt;
    numbers.push_back(element.factor());
  }
  return numbers;
}

Value value_of(const Tensor& tensor, const ModelFile& file, std::size_t most) {
  Value value{tensor.type, Sizes(tensor.dims.begin(), tensor.dims.end())};
  const auto count = static_cast<std::size_t>(product(*value.shape).number().value_or(-1));
  const std::optional<DType> dtype = dtype_of(tensor.type);
  if (!dtype || count > most) return value;
  dispatch_any(*dtype, [&]<typename T>(std::type_identity<T>) {
    using Number = std::conditional_t<std::is_integral_v<T>, std::int64_t, double>;
    const std::vector<Number> numbers = elements_of<Number, T>(tensor, file);
    if (numbers.size() != count) return;
    if (count > 0 && std::ranges::count(numbers, numbers[0]) == std::ssize(numbers))
      value.fill = numbers[0];
    if constexpr (std::is_integral_v<T>) {
      value.elements.emplace(numbers.begin(), numbers.end());
    } else {
      value.reals = numbers;
    }
  });
  return value;
}

Value value_of(const ValueInfo& declaration) {
  if (!declaration.type || !declaration.type->tensor) return {};
  const TensorType& tensor = *declaration.type->tensor;
  Value value{tensor.element};
  if (!tensor.shape) return value;
  Sizes& shape = value.shape.emplace();
  for (const Dimension& dim : tensor.shape->dims) {
    if (dim.value.value_or(-1) >= 0) {
      shape.emplace_back(*dim.value);
    } else {
      shape.push_back(is_placeholder(dim.param) ? Size::unknown() : Size::named(dim.param));
    }
  }
  return value;
}

Tensor tensor_of(Type type, const std::vector<double>& values) {
  Tensor tensor{.type = type, .dims = {std::ssize(values)}};
  dispatch_float(dtype_of(type).value_or(DType::boolean), [&]<typename T>(std::type_identity<T>) {
    for (const double value : values) {
      const auto element = static_cast<T>(value);
      tensor.raw_data.append(reinterpret_cast<const char*>(&element), sizeof element);
    }
  });
  return tensor;
}

Value list_of(Sizes elements) {
  return {Type::int64, Sizes{std::ssize(elements)}, std::move(elements)};
}

}  // namespace opwright::onnx
