#include <opwright/sdk/workspace.hpp>

#include "cuda/flatten.hpp"
#include "cuda/strategy.hpp"

namespace scatter_elements_op {
namespace {

constexpr const char* kBadIndex =
    "indices has a value outside the axis; the GPU skipped those updates";

class CudaPlan final : public Plan {
 public:
  CudaPlan(const Problem& problem, const Target& target) {
    const gpu::Properties gpu = gpu::properties_for(target);
    const std::optional<Layout> layout = layout_of(problem);
    if (!layout) flatten_ = std::make_unique<Flatten>(problem, workspace_, gpu);
    const Job job = job_of(problem, layout ? *layout : flatten_->layout(), gpu,
                           costs_for(gpu::card_of(target.device.index)), workspace_.size());
    policy_ = choose_policy(job, target.tunables);
    strategy_ = std::visit(
        [&](const auto& policy) { return make_strategy(job, policy, workspace_); }, policy_);
  }

  std::string policy() const override { return to_string(policy_); }
  std::size_t workspace_size() const override { return workspace_.size(); }

  bool checks_its_launches() const override { return true; }

  void run(const Pointers& pointers, const Context& context) const override {
    strategy_->run({.data = pointers.data,
                    .indices = flatten_ ? (*flatten_)(pointers.indices, context) : pointers.indices,
                    .updates = pointers.updates,
                    .output = pointers.output,
                    .bad_index_flag = gpu::fault_flag(context, kBadIndex)},
                   context);
  }

 private:
  WorkspaceLayout workspace_;
  std::unique_ptr<Flatten> flatten_;
  Policy policy_;
  std::unique_ptr<Strategy> strategy_;
};

class CudaInstance final : public Instance {
 public:
  std::vector<Tunables> candidates(const Tensors& /*tensors*/,
                                   const Attributes& attributes) const override {
    if (attributes.deterministic == 1)
      return {{}, {{"STRATEGY", "spread"}}, {{"STRATEGY", "sort"}}};
    return {{}, {{"STRATEGY", "spread"}}, {{"STRATEGY", "tile"}}, {{"STRATEGY", "rows"}}};
  }

  std::unique_ptr<Plan> plan(const Tensors& tensors, const Attributes& attributes,
                             const Target& target) const override {
    return std::make_unique<CudaPlan>(problem_of(tensors, attributes), target);
  }
};

}  // namespace

std::unique_ptr<Instance> cuda_instance(const Attributes& /*attributes*/, Device /*device*/) {
  return std::make_unique<CudaInstance>();
}

}  // namespace scatter_elements_op
