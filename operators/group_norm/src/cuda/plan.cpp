#include "cuda/plan.hpp"

#include <map>
#include <mutex>

#include <opwright/sdk/lifecycle.hpp>

#include "cuda/geometry.hpp"

namespace group_norm_op {
namespace {

// The kernel under one policy.
struct Grid {
  Grid(const Problem& problem, Result result, const Policy& chosen, const gpu::Properties& gpu)
      : policy(chosen), params(params_of(problem, policy)) {
    const auto function = dispatch_float(problem.dtype, [&]<typename T>(std::type_identity<T>) {
      const auto choose = result == Result::moments ? kernel_for<T, Result::moments>
                                                    : kernel_for<T, Result::normalised>;
      return choose(policy.tiling, policy.vector_bytes, problem.skip != Skip::none);
    });
    launch = {function, shape_of(problem, policy), gpu};
  }

  Policy policy;
  Params params;
  gpu::Launch<Params> launch;
};

// The blocks of a team wait for each other, so all must be resident at once. A stream that has only
// some of the multiprocessors therefore gets a smaller grid, which is planned when it is first met.
class Launcher {
 public:
  Launcher(const Problem& problem, Result result, bool is_aligned, const Target& target)
      : problem_(problem),
        result_(result),
        is_aligned_(is_aligned),
        target_(target),
        gpu_(gpu::properties_for(target)),
        costs_(costs_for(gpu::card_of(target.device.index))),
        whole_(problem, result, choose_policy(problem, is_aligned, gpu_, costs_, target.tunables),
               gpu_) {
    if (policy().team_size > 1) {
      exchange_ = {2 * problem.samples * problem.groups * policy().team_size, workspace_, target};
    }
  }

  const Policy& policy() const { return whole_.policy; }
  std::size_t workspace_size() const { return workspace_.size(); }

  void operator()(const Pointers& pointers, const Context& context) const {
    const Grid& grid = grid_for(context.stream);
    Params params = grid.params;
    params.pointers = pointers;
    if (grid.policy.team_size > 1) params.mailbox = exchange_.open(context);
    grid.launch(params, context.stream);
  }

 private:
  const Grid& grid_for(Stream stream) const {
    if (policy().team_size == 1) return whole_;
    const int usable = gpu::usable_multiprocessors(target_.device.index, stream);
    if (usable >= gpu_.multiprocessors) return whole_;
    const std::lock_guard lock(mutex_);
    if (const auto found = smaller_.find(usable); found != smaller_.end()) return found->second;
    gpu::Properties part = gpu_;
    part.multiprocessors = usable;
    // Its teams are no larger, so their records fit in the same exchange.
    const Policy fitting =
        choose_policy(problem_, is_aligned_, part, costs_, target_.tunables, policy().team_size);
    return smaller_.try_emplace(usable, problem_, result_, fitting, part).first->second;
  }

  Problem problem_;
  Result result_;
  bool is_aligned_;
  Target target_;
  gpu::Properties gpu_;
  Costs costs_;
  Grid whole_;
  WorkspaceLayout workspace_;
  gpu::Exchange exchange_;
  mutable std::mutex mutex_;
  /// By the number of multiprocessors.
  mutable std::map<int, Grid> smaller_;
};

// A plan sees no pointers, so it is ready both for aligned ones and for others.
class CudaPlan final : public Plan {
 public:
  CudaPlan(const Problem& problem, Result result, const Target& target)
      : aligned_(problem, result, true, target), unaligned_(problem, result, false, target) {}

  std::string policy() const override { return to_string(aligned_.policy()); }

  std::size_t workspace_size() const override {
    return std::max(aligned_.workspace_size(), unaligned_.workspace_size());
  }

  bool checks_its_launches() const override { return true; }

  void run(const Pointers& pointers, const Context& context) const override {
    const bool is_aligned = are_aligned(gpu::kVectorBytes, pointers.x, pointers.skip, pointers.bias,
                                        pointers.y, pointers.sum);
    (is_aligned ? aligned_ : unaligned_)(pointers, context);
  }

 private:
  Launcher aligned_;
  Launcher unaligned_;
};

class CudaInstance final : public Instance {
 public:
  std::vector<Tunables> candidates(const Tensors& /*tensors*/,
                                   const Attributes& /*attributes*/) const override {
    return {{}, {{"WORKGROUP_SIZE", 256}}, {{"WORKGROUP_SIZE", 512}}};
  }

  std::unique_ptr<Plan> plan(const Tensors& tensors, const Attributes& attributes,
                             const Target& target) const override {
    return cuda_plan(problem_of(tensors, attributes), Result::normalised, target);
  }
};

}  // namespace

std::unique_ptr<Plan> cuda_plan(const Problem& problem, Result result, const Target& target) {
  if (problem.element_count() == 0) return std::make_unique<sdk::IdlePlan<Pointers>>();
  return std::make_unique<CudaPlan>(problem, result, target);
}

std::unique_ptr<Instance> cuda_instance(const Attributes& /*attributes*/, Device /*device*/) {
  return std::make_unique<CudaInstance>();
}

}  // namespace group_norm_op
