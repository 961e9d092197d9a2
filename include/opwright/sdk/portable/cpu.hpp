// Runs a portable kernel on the CPU, with the widest instruction set that it has.
#pragma once

#include "opwright/sdk/cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "opwright/sdk/portable/loops-inl.hpp"
#include <hwy/foreach_target.h>

#include "opwright/plugin.hpp"
#include "opwright/sdk/portable/loops-inl.hpp"

namespace opwright::portable {
inline namespace on_cpu {

template <std::size_t N, typename Stages>
struct RowKernel {
  using Inputs = std::make_index_sequence<N>;
  const Operands<N>& operands;
  const Stages& stages;
};

template <std::size_t N, typename Stages>
void run_rows(const Context& context, const Operands<N>& operands, const Stages& stages) {
  using Kernel = RowKernel<N, Stages>;
  const Kernel kernel{operands, stages};
  run_tiles(context, operands.rows, operands.all[0], Stages::kReduces,
            OPWRIGHT_DISPATCH(run_tile<Kernel>), &kernel);
}

template <std::size_t kRank, typename Function>
struct IndexKernel {
  std::array<std::int64_t, kRank> extents;
  Function function;
};

template <std::size_t kRank, typename Function>
void run_indices(const Context& context, const std::array<std::int64_t, kRank>& extents,
                 const Function& function) {
  constexpr std::int64_t kGrain = 1024;
  using Kernel = IndexKernel<kRank, Function>;
  const Kernel kernel{extents, function};
  opwright::detail::run_ranges(context, product(extents), kGrain,
                               OPWRIGHT_DISPATCH(run_index_range<Kernel>), &kernel);
}

}  // namespace on_cpu
}  // namespace opwright::portable
