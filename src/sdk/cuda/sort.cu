// A namespace of its own keeps this CUB apart from the host's.
#define CUB_WRAPPED_NAMESPACE opwright_cub
#include <cub/device/device_radix_sort.cuh>

#include "opwright/sdk/cuda/check.hpp"
#include "opwright/sdk/cuda/sort.hpp"

namespace opwright::gpu {
namespace {

namespace cub = opwright_cub::cub;

// CUB takes a null scratch as a request for its size.
int sort(const SortBuffers& buffers, int count, int key_bits, void* scratch, std::size_t& bytes,
         Stream stream) {
  cub::DoubleBuffer<unsigned> keys(buffers.keys[0], buffers.keys[1]);
  cub::DoubleBuffer<unsigned> numbers(buffers.numbers[0], buffers.numbers[1]);
  check(cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, numbers, count, 0, key_bits, stream),
        "sort the indices");
  return keys.selector;
}

}  // namespace

std::size_t sort_scratch_bytes(int count, int key_bits) {
  std::size_t bytes = 0;
  sort({}, count, key_bits, nullptr, bytes, nullptr);
  return bytes;
}

int sort_by_key(const SortBuffers& buffers, int count, int key_bits, std::span<std::byte> scratch,
                Stream stream) {
  std::size_t bytes = scratch.size();
  return sort(buffers, count, key_bits, scratch.data(), bytes, stream);
}

}  // namespace opwright::gpu
