#include "cpu/passes.hpp"

namespace group_norm_op {
namespace {

class CpuPlan final : public Plan {
 public:
  CpuPlan(const Problem& problem, const Activation& activation, const Target& target)
      : problem_(problem), activation_(activation), passes_(problem, target, workspace_) {}

  std::string policy() const override { return passes_.policy(); }
  std::size_t workspace_size() const override { return workspace_.size(); }

  void run(const Pointers& pointers, const Context& context) const override {
    passes_.run(pointers, context, [this, &pointers](const Tile& tile, const Moments* moments) {
      normalise(problem_, pointers, tile, moments, activation_, passes_.stores());
    });
  }

 private:
  Problem problem_;
  Activation activation_;
  WorkspaceLayout workspace_;
  Passes passes_;
};

class CpuInstance final : public Instance {
 public:
  std::vector<Tunables> candidates(const Tensors& /*tensors*/,
                                   const Attributes& /*attributes*/) const override {
    return {{}, {{"STRATEGY", "fused"}}, {{"STRATEGY", "split"}}};
  }

  std::unique_ptr<Plan> plan(const Tensors& tensors, const Attributes& attributes,
                             const Target& target) const override {
    const Problem problem = problem_of(tensors, attributes);
    const Activation activation{problem.silu ? Activation::Kind::silu : Activation::Kind::none};
    return cpu_plan(problem, activation, target);
  }
};

}  // namespace

std::unique_ptr<Plan> cpu_plan(const Problem& problem, const Activation& activation,
                               const Target& target) {
  return std::make_unique<CpuPlan>(problem, activation, target);
}

std::unique_ptr<Instance> cpu_instance(const Attributes& /*attributes*/, Device /*device*/) {
  return std::make_unique<CpuInstance>();
}

}  // namespace group_norm_op
