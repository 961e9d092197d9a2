// What fills memory that a kernel must either overwrite or leave alone.
#pragma once

#include <cstddef>
#include <span>

#include "opwright/tensor.hpp"

namespace opwright {

/// Repeats a pattern, which is on the CPU and not empty.
void fill_with(std::span<std::byte> memory, Device device, std::span<const std::byte> pattern);

/// Poison is NaN in every float type, and far outside any axis as an index. It repeats every two
/// bytes, counted from an even address.
void poison(std::span<std::byte> memory, Device device = {});
bool is_poison(std::span<const std::byte> memory);

inline std::span<std::byte> storage_of(const TensorView& tensor) {
  return {tensor.as<std::byte>(), tensor.storage_bytes()};
}

/// Whether there is storage between the elements, such as padding.
bool has_gaps(const TensorDesc& desc);

}  // namespace opwright
