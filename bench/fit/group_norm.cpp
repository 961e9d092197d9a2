#include "cuda/estimate.hpp"
#include "fit/model.hpp"

namespace opwright::fit {
namespace {

namespace op = ::group_norm_op;
using op::Costs;

constexpr auto kFields =
    fields(OPWRIGHT_COST(memory_byte), OPWRIGHT_COST(cached_part), OPWRIGHT_COST(thin_row),
           OPWRIGHT_COST(thin_column), OPWRIGHT_COST(thin_column_squared),
           OPWRIGHT_COST(later_round_factor), OPWRIGHT_COST(vector), OPWRIGHT_COST(vector_overhead),
           OPWRIGHT_COST(skip_factor), OPWRIGHT_COST(latency_threads),
           OPWRIGHT_COST(streamed_batch), OPWRIGHT_COST(slab), OPWRIGHT_COST(resident_thread),
           OPWRIGHT_COST(block_thread), OPWRIGHT_COST(merged_entry), OPWRIGHT_COST(exchange),
           OPWRIGHT_COST(peer), OPWRIGHT_COST(record), OPWRIGHT_COST(exposed_alone),
           OPWRIGHT_COST(exposed_work), OPWRIGHT_COST(exposed_wait));

// The estimate reads nothing of gamma, beta, the bias, S, epsilon or the activation.
op::Problem problem_of(const Call& call) {
  constexpr std::size_t kSkip = 3;
  const TensorView x = view_of(call.inputs[0]);
  const bool has_skip = call.inputs.size() > kSkip;
  const TensorView skip = has_skip ? view_of(call.inputs[kSkip]) : TensorView();
  return op::problem_of(
      {.x = x, .skip = has_skip ? &skip : nullptr, .y = x},
      {.groups = integer_of(call, "groups"), .channels_last = integer_of(call, "channels_last")});
}

std::optional<Estimate> estimate(const Call& call, const gpu::Properties& gpu,
                                 const Constants& constants, const Tunables& tunables) {
  const op::Problem problem = problem_of(call);
  if (problem.element_count() == 0) return std::nullopt;
  const op::Policy policy =
      choose_policy(problem, true, gpu, kFields.costs_of(constants), tunables);
  return Estimate{to_string(policy), [=](const Constants& tried) {
                    return estimate_us(problem, policy, gpu, kFields.costs_of(tried));
                  }};
}

}  // namespace

Model group_norm_model() {
  return {"group_norm",
          {"GroupNorm", "SkipGroupNorm"},
          kFields.names(),
          [](const gpu::Card& card) { return kFields.constants_of(op::costs_for(card)); },
          estimate};
}

}  // namespace opwright::fit
