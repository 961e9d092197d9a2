#include "cuda/estimate.hpp"
#include "cuda/flatten.hpp"
#include "fit/model.hpp"

namespace opwright::fit {
namespace {

namespace op = ::scatter_elements_op;
using op::Costs;

constexpr auto kFields = fields(
    OPWRIGHT_COST(launch), OPWRIGHT_COST(byte), OPWRIGHT_COST(mul_tries), OPWRIGHT_COST(mean_tries),
    OPWRIGHT_COST(tile), OPWRIGHT_COST(tile_update), OPWRIGHT_COST(tile_cell),
    OPWRIGHT_COST(thread_update), OPWRIGHT_COST(thread_cell), OPWRIGHT_COST(slice_waste),
    OPWRIGHT_COST(unused_cell), OPWRIGHT_COST(merged_cell), OPWRIGHT_COST(swap),
    OPWRIGHT_COST(skew), OPWRIGHT_COST(most_skew), OPWRIGHT_COST(global_atomic),
    OPWRIGHT_COST(global_swap), OPWRIGHT_COST(spread), OPWRIGHT_COST(scattered_atomic),
    OPWRIGHT_COST(adjacent_atomic), OPWRIGHT_COST(contention), OPWRIGHT_COST(sparse_factor),
    OPWRIGHT_COST(sparse_pass), OPWRIGHT_COST(rows), OPWRIGHT_COST(listed_row),
    OPWRIGHT_COST(bucket), OPWRIGHT_COST(gathered_row), OPWRIGHT_COST(small_sort),
    OPWRIGHT_COST(sort), OPWRIGHT_COST(sorted_byte));

op::Problem problem_of(const Call& call) {
  return op::problem_of({view_of(call.inputs[0]), view_of(call.inputs[1]), view_of(call.inputs[2]),
                         view_of(call.outputs[0])},
                        {.axis = integer_of(call, "axis"),
                         .reduction = call.attributes.at("reduction").as_string(),
                         .deterministic = integer_of(call, "deterministic")});
}

std::optional<Estimate> estimate(const Call& call, const gpu::Properties& gpu,
                                 const Constants& constants, const Tunables& tunables) {
  const op::Problem problem = problem_of(call);
  // No estimate counts the launch that flattens a problem with no layout.
  const std::optional<op::Layout> layout = layout_of(problem);
  if (!layout || problem.data_count() == 0 || problem.update_count() == 0) return std::nullopt;
  op::Job job = job_of(problem, *layout, gpu, kFields.costs_of(constants), 0);
  const op::Policy policy = choose_policy(job, tunables);
  return Estimate{op::to_string(policy), [=](const Constants& tried) mutable {
                    job.costs = kFields.costs_of(tried);
                    const auto of = [&](const auto& chosen) { return estimate_ns(job, chosen); };
                    return std::visit(of, policy) / 1000;
                  }};
}

}  // namespace

Model scatter_elements_model() {
  return {"scatter_elements",
          {"ScatterElements"},
          kFields.names(),
          [](const gpu::Card& card) { return kFields.constants_of(op::costs_for(card)); },
          estimate};
}

}  // namespace opwright::fit
