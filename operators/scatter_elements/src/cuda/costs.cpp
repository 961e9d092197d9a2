// One table for each architecture that has been measured. `make fit-costs` prints another.

#include "cuda/costs.hpp"

#include <array>

namespace scatter_elements_op {
namespace {

using Table = opwright::gpu::CostTable<Costs>;

// Fitted to the policies of 562 problems, where the least estimate came within 2% of the fastest on
// average.
constexpr Table kHopper{
    {"H100", 90, 132, 3.35e12},
    {
        .launch = 984,
        .byte = 0.044,
        .mul_tries = 2.67,
        .mean_tries = 1.6,
        .tile = 114,
        .tile_update = 0.354,
        .tile_cell = 0.165,
        .thread_update = 100,
        .thread_cell = 140,
        .slice_waste = 11,
        .unused_cell = 0.113,
        .merged_cell = 0.138,
        .swap = 187,
        .skew = 1.26,
        .most_skew = 7000,
        .global_atomic = 2.25,
        .global_swap = 163,
        .spread = 2000,
        .scattered_atomic = 2.02,
        .adjacent_atomic = 0.57,
        .contention = 1.9,
        .sparse_factor = 4,
        .sparse_pass = 3800,
        .rows = 15000,
        .listed_row = 7,
        .bucket = 1,
        .gathered_row = 290,
        .small_sort = 14000,
        .sort = 51000,
        .sorted_byte = 1.22,
    },
};

constexpr std::array kTables = {kHopper};

}  // namespace

Costs costs_for(const opwright::gpu::Card& card) {
  auto [measured, costs] = opwright::gpu::nearest_table<Costs>(kTables, card);
  const double slowdown = memory_slowdown(card, measured).of_multiprocessor;
  costs.byte *= slowdown;
  costs.sorted_byte *= slowdown;
  return costs;
}

}  // namespace scatter_elements_op
