// A namespace of its own keeps this CUB apart from the host's.
#define CUB_WRAPPED_NAMESPACE opwright_cub
#include <cub/device/device_radix_sort.cuh>

#include <opwright/sdk/cuda/check.hpp>
#include <opwright/sdk/cuda/launch.cuh>

#include "cuda/index.cuh"
#include "cuda/sort.hpp"

namespace scatter_elements_op {
namespace {

namespace cub = opwright_cub::cub;

__global__ void __launch_bounds__(kThreads) make_keys(const __grid_constant__ KeyParams params) {
  const Layout& layout = params.layout;
  const Units& units = params.units;
  const std::int64_t number = gpu::grid_thread();
  const auto [row, column] = params.units_per_row.divide(units.first_unit + number);
  const auto [outer, position] = params.positions.divide(row);
  gpu::await_previous_kernel();
  if (number >= units.count) return;

  const Place place(load_index(params.pointers.indices, layout.index_bytes,
                               outer * layout.outer_stride + position * layout.position_stride +
                                   column * layout.inner_stride),
                    layout.targets);
  std::uint64_t key = units.keys;
  if (place.exists) {
    const std::int64_t data_row = outer * layout.targets + place.target;
    key = (params.units_are_rows ? data_row : data_row * layout.data_inner + column) -
          units.first_key;
  } else {
    gpu::report_fault(params.pointers.bad_index_flag);
  }
  params.keys[number] = static_cast<unsigned>(min(key, std::uint64_t{units.keys}));
  params.numbers[number] = static_cast<unsigned>(number);
}

// CUB takes a null scratch as a request for its size.
int sort(const SortBuffers& buffers, int count, int key_bits, void* scratch, std::size_t& bytes,
         Stream stream) {
  cub::DoubleBuffer<unsigned> keys(buffers.keys[0], buffers.keys[1]);
  cub::DoubleBuffer<unsigned> numbers(buffers.numbers[0], buffers.numbers[1]);
  gpu::check(
      cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, numbers, count, 0, key_bits, stream),
      "sort the indices");
  return keys.selector;
}

}  // namespace

gpu::KernelFunction<KeyParams> key_kernel() { return make_keys; }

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

}  // namespace scatter_elements_op
