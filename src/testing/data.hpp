// Made-up tensors. An element depends only on the seed and its index, so threads can fill them in
// any order and every machine gets the same values.
#pragma once

#include <cstdint>

#include "opwright/context.hpp"
#include "opwright/sdk/cpu/parallel_chunks.hpp"

namespace opwright {

/// Numbers by index, as SplitMix64 would give them in turn.
class Random {
 public:
  explicit Random(std::uint64_t seed) : seed_(mix(seed)) {}

  /// An unrelated sequence for each `stream`.
  Random fork(std::uint64_t stream) const { return Random(bits(~stream)); }

  std::uint64_t bits(std::uint64_t index) const { return mix(seed_ + index * 0x9E3779B97F4A7C15); }
  /// In [0, 1).
  double uniform(std::uint64_t index) const {
    return static_cast<double>(static_cast<std::int64_t>(bits(index) >> 11)) * 0x1p-53;
  }
  /// In [0, bound).
  std::int64_t below(std::uint64_t index, std::int64_t bound) const {
    return static_cast<std::int64_t>(uniform(index) * static_cast<double>(bound));
  }
  /// Standard normal: the scaled sum of two entries of a table, which is quicker than a logarithm.
  double normal(std::uint64_t index) const {
    const std::uint64_t drawn = bits(index);
    return normals_[drawn % kNormals] + normals_[(drawn >> 32) % kNormals];
  }

 private:
  static constexpr std::size_t kNormals = 4096;
  static const double* normal_table();
  static std::uint64_t mix(std::uint64_t value) {
    value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9;
    value = (value ^ (value >> 27)) * 0x94D049BB133111EB;
    return value ^ (value >> 31);
  }

  std::uint64_t seed_;
  const double* normals_ = normal_table();
};

/// A CPU tensor with poison between its elements, which are not yet set.
Tensor blank_tensor(const TensorDesc& desc);

/// A CPU tensor whose element i, in row-major order, is `value(i)`: a double or an int64_t.
template <typename Value>
Tensor make_tensor(const TensorDesc& desc, const Value& value) {
  Tensor tensor = blank_tensor(desc);
  cpu::parallel_chunks(desc.element_count(), [&](std::int64_t first, std::size_t size) {
    Chunk<decltype(value(first))> chunk;
    for (std::size_t i = 0; i < size; ++i) chunk[i] = value(first + static_cast<std::int64_t>(i));
    write_elements(tensor, first, std::span(chunk).first(size));
  });
  return tensor;
}

/// The numbers of an attribute, with its shape.
Tensor tensor_of(const Attribute& attribute, DType dtype);

Tensor normal_tensor(const TensorDesc& desc, Random random, double mean = 0, double spread = 1);

/// Without a range, floats are in [-1, 1) and integers in [0, 10).
Tensor uniform_tensor(const TensorDesc& desc, Random random, std::optional<ValueRange> range = {});

}  // namespace opwright
