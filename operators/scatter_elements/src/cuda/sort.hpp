#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "cuda/params.hpp"

namespace scatter_elements_op {

/// Writes each unit's key, which orders the cells that it goes to, and its number.
gpu::KernelFunction<KeyParams> key_kernel();

/// Two buffers each of keys and numbers, with the first holding the input.
struct SortBuffers {
  std::array<unsigned*, 2> keys;
  std::array<unsigned*, 2> numbers;
};

std::size_t sort_scratch_bytes(int count, int key_bits);

/// A stable sort by key. Returns which of the buffers holds the result.
int sort_by_key(const SortBuffers& buffers, int count, int key_bits, std::span<std::byte> scratch,
                Stream stream);

}  // namespace scatter_elements_op
