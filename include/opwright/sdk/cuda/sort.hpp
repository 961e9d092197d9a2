// A stable radix sort of 32-bit keys, each with a number. It needs none of CUB's headers.
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "opwright/device.hpp"

namespace opwright::gpu {

/// Two buffers each of keys and numbers, with the first holding the input.
struct SortBuffers {
  std::array<unsigned*, 2> keys;
  std::array<unsigned*, 2> numbers;
};

/// For the current GPU.
std::size_t sort_scratch_bytes(int count, int key_bits);

/// Returns which of the buffers holds the result.
int sort_by_key(const SortBuffers& buffers, int count, int key_bits, std::span<std::byte> scratch,
                Stream stream);

}  // namespace opwright::gpu
