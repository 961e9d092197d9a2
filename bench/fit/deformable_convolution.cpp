#include <opwright/sdk/tunables.hpp>

#include "cuda/policy.hpp"
#include "fit/model.hpp"

namespace opwright::fit {
namespace {

namespace op = ::deformable_convolution_op;
using op::Costs;

constexpr auto kFields =
    fields(OPWRIGHT_COST(block), OPWRIGHT_COST(small_step), OPWRIGHT_COST(medium_step),
           OPWRIGHT_COST(lone_medium_step), OPWRIGHT_COST(large_step), OPWRIGHT_COST(untabled_step),
           OPWRIGHT_COST(finish), OPWRIGHT_COST(partial_sum));

op::Attributes attributes_of(const Call& call) {
  const auto sides = [&](const char* name) {
    const std::vector<std::int64_t>& values = call.attributes.at(name).as_ints();
    return std::vector<std::int32_t>(values.begin(), values.end());
  };
  return {sides("stride"), sides("padding"), sides("dilation"), integer_of(call, "group"),
          integer_of(call, "deformable_group")};
}

std::optional<Estimate> estimate(const Call& call, const gpu::Properties& gpu,
                                 const Constants& constants, const Tunables& tunables) {
  const TensorView x = view_of(call.inputs[0]);
  const TensorView offset = view_of(call.inputs[1]);
  const TensorView weight = view_of(call.inputs[3]);
  const TensorView output = view_of(call.outputs[0]);
  if (output.element_count() == 0 || forced_strategy(tunables) == "direct") return std::nullopt;
  const op::Tensors tensors{.x = x, .offset = offset, .weight = weight, .output = output};
  const op::Problem problem = problem_of(tensors, attributes_of(call));
  const op::Staging staging(problem, x);
  const auto chosen = choose_policy(problem, staging, workspace_limit_of(tensors), gpu,
                                    kFields.costs_of(constants), tunables);
  if (!chosen) return std::nullopt;
  return Estimate{to_string(*chosen), [=, policy = *chosen](const Constants& tried) {
                    return estimate_us(problem, staging, policy, gpu, kFields.costs_of(tried));
                  }};
}

}  // namespace

Model deformable_convolution_model() {
  return {"deformable_convolution",
          {"ModulatedDeformConv2d"},
          kFields.names(),
          [](const gpu::Card& card) { return kFields.constants_of(op::costs_for(card)); },
          estimate};
}

}  // namespace opwright::fit
