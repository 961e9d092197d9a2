#include "opwright/sdk/elements.hpp"

#include <bit>
#include <cmath>
#include <vector>

namespace opwright {
namespace {

template <typename T>
constexpr bool kIs16BitFloat = std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>;

// A cast, but defined for every value: a float beyond int64's range gives the nearest, and NaN 0.
template <typename To, typename From>
To cast(From value) {
  if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    if (std::isnan(value)) return 0;
    if (std::abs(value) >= 0x1p63) return value < 0 ? INT64_MIN : INT64_MAX;
  }
  return static_cast<To>(value);
}

// Splits a range of elements into runs that are evenly spaced in memory.
class Runs {
 public:
  Runs(const TensorDesc& desc, std::int64_t first) : desc_(desc), first_(first) {
    const bool is_linear = desc.is_linear();
    shape_ = is_linear ? Dims{desc.element_count()} : desc.shape;
    strides_ = is_linear ? Dims{1} : desc.strides;
    position_ = shape_;
    for (std::size_t axis = shape_.size(); axis-- > 0;) {
      position_[axis] = first % shape_[axis];
      first /= shape_[axis];
      offset_ += position_[axis] * strides_[axis];
    }
  }

  /// Calls `body(offset, i)` for `count` elements.
  template <typename Body>
  void visit(std::int64_t count, Body body) && {
    if (desc_.lanes > 1) {
      for (std::int64_t i = 0; i < count; ++i) body(desc_.offset_of(first_ + i), i);
      return;
    }
    const std::size_t last = shape_.size() - 1;
    const std::int64_t stride = strides_[last];
    for (std::int64_t done = 0; done < count;) {
      const std::int64_t size = std::min(count - done, shape_[last] - position_[last]);
      for (std::int64_t i = 0, start = offset_; i < size; ++i) body(start + i * stride, done + i);
      done += size;
      next_run();
    }
  }

 private:
  void next_run() {
    for (std::size_t axis = shape_.size() - 1; axis > 0; --axis) {
      offset_ += strides_[axis - 1] - position_[axis] * strides_[axis];
      position_[axis] = 0;
      if (++position_[axis - 1] < shape_[axis - 1]) return;
    }
  }

  const TensorDesc& desc_;
  std::int64_t first_;
  Dims shape_;
  Dims strides_;
  Dims position_;
  std::int64_t offset_ = 0;
};

// Looking a value up is several times faster than converting it without SIMD.
template <typename T>
const float* every_value() {
  static const std::vector<float> table = [] {
    std::vector<float> values(1 << 16);
    for (std::size_t bits = 0; bits < values.size(); ++bits) {
      values[bits] = static_cast<float>(std::bit_cast<T>(static_cast<std::uint16_t>(bits)));
    }
    return values;
  }();
  return table.data();
}

template <typename Value>
void read(const TensorView& tensor, std::int64_t first, std::span<Value> values) {
  if (values.empty()) return;
  dispatch_any(tensor.dtype, [&]<typename T>(std::type_identity<T>) {
    const T* data = tensor.as<T>();
    if constexpr (kIs16BitFloat<T>) {
      Runs(tensor, first)
          .visit(values.size(), [=, table = every_value<T>()](std::int64_t at, std::int64_t i) {
            values[i] = cast<Value>(table[data[at].bits]);
          });
    } else {
      Runs(tensor, first).visit(values.size(), [=](std::int64_t at, std::int64_t i) {
        if constexpr (std::is_class_v<T>) {
          values[i] = cast<Value>(static_cast<double>(data[at]));
        } else {
          values[i] = cast<Value>(+data[at]);
        }
      });
    }
  });
}

template <typename Value>
void write(const TensorView& tensor, std::int64_t first, std::span<const Value> values) {
  if (values.empty()) return;
  dispatch_any(tensor.dtype, [&]<typename T>(std::type_identity<T>) {
    using Wide = std::conditional_t<std::is_integral_v<T>, std::int64_t, double>;
    Runs(tensor, first)
        .visit(values.size(), [=, data = tensor.as<T>()](std::int64_t at, std::int64_t i) {
          data[at] = static_cast<T>(cast<Wide>(values[i]));
        });
  });
}

TensorView as_integers(TensorView tensor) {
  for (const DType dtype : {DType::int8, DType::int16, DType::int32, DType::int64}) {
    if (size_of(dtype) == size_of(tensor.dtype)) tensor.dtype = dtype;
  }
  return tensor;
}

}  // namespace

void read_elements(const TensorView& tensor, std::int64_t first, std::span<double> values) {
  read(tensor, first, values);
}

void read_elements(const TensorView& tensor, std::int64_t first, std::span<std::int64_t> values) {
  read(tensor, first, values);
}

void write_elements(const TensorView& tensor, std::int64_t first, std::span<const double> values) {
  write(tensor, first, values);
}

void write_elements(const TensorView& tensor, std::int64_t first,
                    std::span<const std::int64_t> values) {
  write(tensor, first, values);
}

void copy_elements(const TensorView& from, const TensorView& to) {
  const TensorView source = as_integers(from);
  const TensorView target = as_integers(to);
  Chunk<std::int64_t> chunk;
  for_each_chunk(0, from.element_count(), [&](std::int64_t first, std::size_t size) {
    write_elements(target, first, read_chunk(source, first, size, chunk));
  });
}

Tensor convert_elements(const TensorView& tensor, DType dtype) {
  Tensor result({dtype, tensor.shape});
  const auto convert = [&](auto chunk) {
    for_each_chunk(0, tensor.element_count(), [&](std::int64_t first, std::size_t size) {
      write_elements(result, first, read_chunk(tensor, first, size, chunk));
    });
  };
  if (is_floating(tensor.dtype))
    convert(Chunk<double>());
  else
    convert(Chunk<std::int64_t>());
  return result;
}

double round_to(DType dtype, double value) {
  return dispatch<float, Half, BFloat16, double, Float8E4M3, Float8E5M2>(
      dtype, [=]<typename T>(std::type_identity<T>) {
        return static_cast<double>(static_cast<T>(value));
      });
}

}  // namespace opwright
