#include "onnx/infer/tensor_facts.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>

namespace opwright::onnx {
namespace {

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
    for (const std::int64_t bits : tensor.int32_data) {
      const auto element = std::bit_cast<T>(static_cast<decltype(T::bits)>(bits));
      numbers.push_back(static_cast<Number>(element));
    }
  } else if constexpr (std::is_floating_point_v<T>) {
    numbers.insert(numbers.end(), tensor.float_data.begin(), tensor.float_data.end());
  } else {
    numbers.insert(numbers.end(), tensor.int32_data.begin(), tensor.int32_data.end());
    numbers.insert(numbers.end(), tensor.int64_data.begin(), tensor.int64_data.end());
    numbers.insert(numbers.end(), tensor.uint64_data.begin(), tensor.uint64_data.end());
    // A uint64 above the range of int64 has wrapped around.
    if (std::is_unsigned_v<T> && std::ranges::any_of(numbers, [](Number n) { return n < 0; }))
      return {};
  }
  return numbers;
}

}  // namespace

bool TensorFacts::has_static_shape() const {
  return shape && std::ranges::all_of(
                      *shape, [](const SymbolicSize& size) { return size.number().has_value(); });
}

std::optional<Ints> TensorFacts::integers() const {
  if (!elements) return std::nullopt;
  Ints numbers;
  for (const SymbolicSize& element : *elements) {
    if (!element.number()) return std::nullopt;
    numbers.push_back(element.factor());
  }
  return numbers;
}

TensorFacts value_of(const Tensor& tensor, const ModelFile& file, std::size_t most) {
  TensorFacts value{.type = tensor.type,
                    .shape = SymbolicSizes(tensor.dims.begin(), tensor.dims.end()),
                    .is_fixed = true};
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

TensorFacts value_of(const ValueInfo& declaration) {
  if (!declaration.type || !declaration.type->tensor) return {};
  const TensorType& tensor = *declaration.type->tensor;
  TensorFacts value{.type = tensor.element, .rank_varies = !tensor.shape};
  if (!tensor.shape) return value;
  SymbolicSizes& shape = value.shape.emplace();
  for (const Dimension& dim : tensor.shape->dims) {
    if (dim.value.value_or(-1) >= 0) {
      shape.emplace_back(*dim.value);
    } else {
      shape.push_back(SymbolicSize::input(is_placeholder(dim.param) ? "" : dim.param));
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

TensorFacts list_of(SymbolicSizes elements) {
  return {Type::int64, SymbolicSizes{std::ssize(elements)}, std::move(elements)};
}

TensorFacts without_contents(const TensorFacts& value) {
  return {.type = value.type,
          .shape = value.shape,
          .rests_on_declarations = value.rests_on_declarations,
          .type_varies = value.type_varies,
          .rank_varies = value.rank_varies};
}

TensorFacts either(const TensorFacts& a, const TensorFacts& b, const std::string& choice) {
  const auto merge = [&](const std::optional<SymbolicSizes>& x,
                         const std::optional<SymbolicSizes>& y) {
    std::optional<SymbolicSizes> both = x && y && x->size() == y->size() ? x : std::nullopt;
    for (std::size_t i = 0; both && i < both->size(); ++i) {
      const SymbolicSize& first = (*x)[i];
      const SymbolicSize& second = (*y)[i];
      if (first == second) continue;
      (*both)[i] = SymbolicSize::result_of("either " + choice, {first, second});
      const std::optional<std::int64_t> declared = first.declared_number();
      if (declared && declared == second.declared_number()) (*both)[i].declare_number(*declared);
    }
    return both;
  };
  const bool has_types = a.type != Type::unknown && b.type != Type::unknown;
  TensorFacts value{
      .type = a.type == b.type ? a.type : Type::unknown,
      .shape = merge(a.shape, b.shape),
      .rests_on_declarations = a.rests_on_declarations || b.rests_on_declarations,
      .type_varies = a.type_varies || b.type_varies || (has_types && a.type != b.type)};
  value.rank_varies = !value.shape && (a.rank_varies || b.rank_varies || (a.shape && b.shape));
  if (a.type != b.type) return value;
  if (a.fill == b.fill) value.fill = a.fill;
  if (a.shape != b.shape) return value;
  if (a.reals == b.reals) value.reals = a.reals;
  // An unknown stands for an extent, so it cannot stand for Reshape's -1, or for its 0.
  const auto is_special = [](const SymbolicSize& x, const SymbolicSize& y) {
    return x != y &&
           (x.factor() <= 0 || y.factor() <= 0 || x.has_unknown_sign() || y.has_unknown_sign());
  };
  if (a.elements && b.elements &&
      std::ranges::equal(*a.elements, *b.elements, std::not_fn(is_special)))
    value.elements = merge(a.elements, b.elements);
  return value;
}

bool is_placeholder(const std::string& name) {
  return name.empty() || name == "?" || name == "None" || name == "-1" || name.starts_with("unk__");
}

}  // namespace opwright::onnx
