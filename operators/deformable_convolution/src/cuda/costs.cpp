// One table for each architecture that has been measured. `make fit-costs` prints another.

#include "cuda/costs.hpp"

#include <array>

namespace deformable_convolution_op {
namespace {

using Table = opwright::gpu::CostTable<Costs>;

constexpr Table kHopper{
    {"H100", 90, 132, 3.35e12},
    {
        .block = 5,
        .small_step = 1.4,
        .medium_step = 1.6,
        .lone_medium_step = 1.3,
        .large_step = 2.4,
        .untabled_step = 0.6,
        .finish = 2,
        .partial_sum = 8e-6,
    },
};

constexpr std::array kTables = {kHopper};

}  // namespace

Costs costs_for(const opwright::gpu::Card& card) {
  auto [measured, costs] = opwright::gpu::nearest_table<Costs>(kTables, card);
  costs.partial_sum *= memory_slowdown(card, measured).of_whole;
  return costs;
}

}  // namespace deformable_convolution_op
