#include "kernels/idle_kernel.hpp"
#include "ops/group_norm/cuda/geometry.hpp"
#include "ops/group_norm/kernels.hpp"

namespace opwright::group_norm_op {
namespace {

// The kernel under one policy.
class Launcher {
 public:
  Launcher(const Problem& problem, bool is_aligned, const Target& target) {
    const gpu::Properties gpu = gpu::properties_for(target);
    policy_ = choose_policy(problem, is_aligned, gpu, target.tunables);
    const auto function = dispatch_float(problem.dtype, [&]<typename T>(std::type_identity<T>) {
      return kernel_for<T>(policy_.tiling, policy_.vector_bytes, problem.skip != Skip::none);
    });
    params_ = params_of(problem, policy_);
    launch_ = {function, shape_of(problem, policy_), gpu};
    if (policy_.team_size > 1) {
      exchange_ = {2 * problem.samples * problem.groups * policy_.team_size, workspace_, target};
    }
  }

  const Policy& policy() const { return policy_; }
  std::size_t workspace_size() const { return workspace_.size(); }

  void operator()(const Pointers& pointers, const Context& context) const {
    Params params = params_;
    params.pointers = pointers;
    if (policy_.team_size > 1) params.mailbox = exchange_.open(context);
    launch_(params, context.stream);
  }

 private:
  Policy policy_;
  Params params_;
  gpu::Launch<Params> launch_;
  WorkspaceLayout workspace_;
  gpu::Exchange exchange_;
};

// A plan sees no pointers, so it is ready both for aligned ones and for others.
class CudaKernel final : public Kernel {
 public:
  CudaKernel(const Problem& problem, const Target& target)
      : problem_(problem), aligned_(problem, true, target), unaligned_(problem, false, target) {}

  std::string policy() const override { return to_string(aligned_.policy()); }

  std::size_t workspace_size() const override {
    return std::max(aligned_.workspace_size(), unaligned_.workspace_size());
  }

  void run(Views inputs, Views outputs, const Context& context) const override {
    const Pointers at = pointers_of(problem_, inputs, outputs);
    const bool is_aligned = are_aligned(gpu::kVectorBytes, at.x, at.skip, at.bias, at.y, at.sum);
    (is_aligned ? aligned_ : unaligned_)(at, context);
  }

 private:
  Problem problem_;
  Launcher aligned_;
  Launcher unaligned_;
};

}  // namespace

std::unique_ptr<Kernel> plan_cuda(const Call& call, const Target& target) {
  const Problem problem = problem_of(call);
  if (problem.element_count() == 0) return std::make_unique<IdleKernel>();
  return std::make_unique<CudaKernel>(problem, target);
}

std::vector<Tunables> cuda_policies() {
  return {
      {{"STRATEGY", "general"}},
      {{"VECTOR_BYTES", 4}},
      {{"TEAM_SIZE", 1}, {"WORKGROUP_SIZE", 32}, {"SLAB_GROUPS", 1}, {"STASH", 5}},
      {{"TEAM_SIZE", 1}, {"WORKGROUP_SIZE", 64}, {"SLAB_GROUPS", 8}},
      {{"TEAM_SIZE", 3}, {"WORKGROUP_SIZE", 96}, {"SLAB_GROUPS", 3}, {"STASH", 0}},
      {{"TEAM_SIZE", 150}, {"WORKGROUP_SIZE", 64}, {"SLAB_GROUPS", 512}},
      {{"TEAM_SIZE", 7}, {"WORKGROUP_SIZE", 512}, {"EXCHANGE", "workspace"}},
      {{"COMPUTE_CAPABILITY", 75}},
  };
}

}  // namespace opwright::group_norm_op
