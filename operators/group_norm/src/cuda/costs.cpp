// One table for each architecture that has been measured. `make fit-costs` prints another.

#include "cuda/costs.hpp"

#include <array>

namespace group_norm_op {
namespace {

using Table = opwright::gpu::CostTable<Costs>;

// Fitted to the policies of 133 problems, where the least estimate came within 2% of the fastest on
// average.
constexpr Table kHopper{
    {"H100", 90, 132, 3.35e12},
    {
        .memory_byte = 41.9e-6,
        .cached_part = 0.374,
        .thin_row = 0.077,
        .thin_column = 0.248,
        .thin_column_squared = 0.067,
        .later_round_factor = 1.84,
        .vector = 0.403e-3,
        .vector_overhead = 2.6,
        .skip_factor = 2.32,
        .latency_threads = 308,
        .streamed_batch = 0.645,
        .slab = 0.966,
        .resident_thread = 0.422e-3,
        .block_thread = 0.114e-3,
        .merged_entry = 0.0231,
        .exchange = 1.18,
        .peer = 0.0234,
        .record = 1.11e-3,
        .exposed_alone = 0.6,
        .exposed_work = 0.571,
        .exposed_wait = 0.855,
    },
};

constexpr std::array kTables = {kHopper};

}  // namespace

Costs costs_for(const opwright::gpu::Card& card) {
  auto [measured, costs] = opwright::gpu::nearest_table<Costs>(kTables, card);
  costs.memory_byte *= memory_slowdown(card, measured).of_multiprocessor;
  return costs;
}

}  // namespace group_norm_op
