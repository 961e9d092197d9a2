// A tensor's elements by their indices, on either device.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "opwright/sdk/atomic.hpp"
#include "opwright/sdk/portable/rows.hpp"
#include "opwright/sdk/portable/stages.hpp"

namespace opwright::portable {

/// Stands for whichever of float32, float16 and bfloat16 a tensor has.
struct AnyFloat;

/// What a kernel needs of a view. It has no pointer to the host's memory.
struct Placement {
  /// Refuses a tensor of any type but `required`, or without that, of any but AnyFloat's.
  Placement(const Input& input, std::optional<DType> required);

  void* data = nullptr;
  float constant;
  DType dtype = DType::float32;
  std::array<std::int64_t, 8> shape{};
  std::array<std::int64_t, 8> strides{};
};

void check_rank(const Dims& shape, std::size_t rank);

template <std::size_t kRank>
std::array<std::int64_t, kRank> extents_of(const Dims& shape) {
  static_assert(kRank > 0);
  check_rank(shape, kRank);
  std::array<std::int64_t, kRank> extents;
  std::ranges::copy(shape, extents.begin());
  return extents;
}

/// Calls `use` with `data` as a pointer to the float type that `dtype` names.
#ifdef __CUDACC__
#pragma nv_exec_check_disable
#endif
template <typename Use>
OPWRIGHT_HOST_DEVICE auto with_float_type(DType dtype, void* data, Use use) {
  if (dtype == DType::float32) return use(static_cast<float*>(data));
  if (dtype == DType::float16) return use(static_cast<Half*>(data));
  return use(static_cast<BFloat16*>(data));
}

inline namespace OPWRIGHT_THIS_DEVICE {

/// Indices are not checked. The 16-bit floats are read and written as `float`.
template <typename T = AnyFloat>
class Elements {
  static constexpr bool kIsAny = std::is_same_v<T, AnyFloat>;

 public:
  using Value = std::conditional_t<std::is_arithmetic_v<T>, T, float>;

  explicit Elements(const Input& input) : at_(input, required_type()) {}

  OPWRIGHT_HOST_DEVICE std::int64_t extent(int axis) const { return at_.shape[axis]; }

  /// For a tensor that the kernel does not write.
  OPWRIGHT_HOST_DEVICE Value operator()(std::integral auto... index) const {
    if (at_.data == nullptr) return static_cast<Value>(at_.constant);
    return visit(offset_of(index...),
                 [](auto* element) { return static_cast<Value>(read(element)); });
  }

  OPWRIGHT_HOST_DEVICE void set(Value value, std::integral auto... index) const {
    visit(offset_of(index...), [&]<typename E>(E* element) { *element = static_cast<E>(value); });
  }

  OPWRIGHT_HOST_DEVICE void atomic_add(Value value, std::integral auto... index) const {
    visit(offset_of(index...), [&](auto* element) { opwright::atomic_add(element, value); });
  }

 private:
  static std::optional<DType> required_type() {
    if constexpr (kIsAny) {
      return std::nullopt;
    } else {
      return dtype_of<T>;
    }
  }

  // Told that nothing writes the element, a GPU's compiler may read it before an earlier store.
  template <typename E>
  OPWRIGHT_HOST_DEVICE static E read(const E* element) {
#ifdef __CUDA_ARCH__
    if constexpr (std::is_class_v<E>) {
      E value;
      value.bits = __ldg(&element->bits);
      return value;
    } else if constexpr (!std::is_same_v<E, bool>) {
      return __ldg(element);
    } else
#endif
      return *element;
  }

  template <typename... Index>
  OPWRIGHT_HOST_DEVICE std::int64_t offset_of(Index... index) const {
    std::int64_t offset = 0;
    [[maybe_unused]] int axis = 0;
    ((offset += index * at_.strides[axis++]), ...);
    return offset;
  }

  template <typename Use>
  OPWRIGHT_HOST_DEVICE auto visit(std::int64_t offset, Use use) const {
    if constexpr (kIsAny) {
      return with_float_type(at_.dtype, at_.data, [&](auto* data) { return use(data + offset); });
    } else {
      return use(static_cast<T*>(at_.data) + offset);
    }
  }

  Placement at_;
};

/// What `gather` does at each index.
template <typename T, std::size_t N, typename Function, typename = std::make_index_sequence<N>>
struct Gather;

template <typename T, std::size_t N, typename Function, std::size_t... kInput>
struct Gather<T, N, Function, std::index_sequence<kInput...>> {
  Gather(const TensorView& output, const Input* inputs, Function function)
      : output(output), inputs{Elements<T>(inputs[kInput])...}, function(function) {}

  template <typename... Index>
  OPWRIGHT_DEVICE void operator()(Index... index) const {
    output.set(function(inputs[kInput]..., index...), index...);
  }

  Elements<T> output;
  std::array<Elements<T>, N> inputs;
  Function function;
};

}  // namespace OPWRIGHT_THIS_DEVICE
}  // namespace opwright::portable
