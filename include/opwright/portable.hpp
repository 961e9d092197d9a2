// Kernels that are written once, for both devices and every float type. docs/portable-kernels.md
// describes them. A file that includes this is compiled once for each device.
#pragma once

#include <utility>

#include "opwright/sdk/portable/elements.hpp"
#include "opwright/sdk/portable/rows.hpp"
#include "opwright/sdk/portable/stages.hpp"

#ifdef __CUDACC__
#include "opwright/sdk/portable/cuda.cuh"
#else
#include "opwright/sdk/portable/cpu.hpp"
#endif

/// Starts a kernel's function, which captures by value.
#define OPWRIGHT_LAMBDA [=] OPWRIGHT_DEVICE

namespace opwright::portable {
inline namespace OPWRIGHT_THIS_DEVICE {

// NOLINTBEGIN(modernize-avoid-c-arrays): only an array takes its length from a braced list.

/// Sets each element of `output` to `function(inputs...)`, with the inputs broadcast to its shape.
template <std::size_t N, typename Function>
void map(const Context& context, const TensorView& output, const Input (&inputs)[N],
         Function function) {
  run_rows(context, Operands<N>(output, inputs, std::nullopt), chain(function));
}

/// As `map` with the last of `stages`. Those before it, from `sum_of`, `max_of` or `min_of`, reduce
/// along `axis`. Each function takes the inputs, and then the results of the reductions before it.
template <std::size_t N, typename... Stages>
void reduce_then_map(const Context& context, const TensorView& output, const Input (&inputs)[N],
                     std::int64_t axis, Stages... stages) {
  run_rows(context, Operands<N>(output, inputs, axis), chain(stages...));
}

/// Calls `function(i, j, ...)` once for each index of `shape`, which has `kRank` axes.
template <std::size_t kRank, typename Function>
void for_each(const Context& context, const Dims& shape, Function function) {
  run_indices(context, extents_of<kRank>(shape), function);
}

/// Sets `output(i, j, ...)` to `function(inputs..., i, j, ...)`, with the inputs as `Elements`.
template <std::size_t kRank, std::size_t N, typename Function>
void gather(const Context& context, const TensorView& output, const Input (&inputs)[N],
            Function function) {
  const auto run_as = [&]<typename T>(std::type_identity<T>) {
    for_each<kRank>(context, output.shape, Gather<T, N, Function>(output, inputs, function));
  };
  // Where all have one type, no read has to ask for it.
  const auto has_that_type = [&](const Input& input) {
    return input.tensor == nullptr || input.tensor->dtype == output.dtype;
  };
  if (std::ranges::all_of(inputs, has_that_type)) return dispatch_float(output.dtype, run_as);
  run_as(std::type_identity<AnyFloat>());
}

// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace OPWRIGHT_THIS_DEVICE
}  // namespace opwright::portable
