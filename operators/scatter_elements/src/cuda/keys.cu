#include <opwright/sdk/cuda/launch.cuh>

#include "cuda/index.cuh"
#include "cuda/keys.hpp"

namespace scatter_elements_op {
namespace {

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

}  // namespace

gpu::KernelFunction<KeyParams> key_kernel() { return make_keys; }

}  // namespace scatter_elements_op
