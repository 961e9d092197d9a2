// Plain access to CPU tensors of any type and strides, for references, file readers and tests.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "opwright/tensor.hpp"

namespace opwright {

/// Each converts the elements that row-major order counts from `first`. Floats are rounded once,
/// and integers wrap.
void read_elements(const TensorView& tensor, std::int64_t first, std::span<double> values);
void read_elements(const TensorView& tensor, std::int64_t first, std::span<std::int64_t> values);
void write_elements(const TensorView& tensor, std::int64_t first, std::span<const double> values);
void write_elements(const TensorView& tensor, std::int64_t first,
                    std::span<const std::int64_t> values);

/// Bit for bit, between tensors of one type and shape.
void copy_elements(const TensorView& from, const TensorView& to);

/// A linear copy in any type.
Tensor convert_elements(const TensorView& tensor, DType dtype);

/// The nearest value of a float type.
double round_to(DType dtype, double value);

/// Few enough elements to convert on the stack.
inline constexpr std::int64_t kChunkSize = 1024;
template <typename T>
using Chunk = std::array<T, kChunkSize>;

/// Calls `body(first, size)` for each chunk of [begin, end), in order.
template <typename Body>
void for_each_chunk(std::int64_t begin, std::int64_t end, const Body& body) {
  for (std::int64_t first = begin; first < end; first += kChunkSize) {
    body(first, static_cast<std::size_t>(std::min(kChunkSize, end - first)));
  }
}

/// Reads `size` elements into `chunk`, and returns them.
template <typename T>
std::span<T> read_chunk(const TensorView& tensor, std::int64_t first, std::size_t size,
                        Chunk<T>& chunk) {
  const std::span<T> values(chunk.data(), size);
  read_elements(tensor, first, values);
  return values;
}

}  // namespace opwright
