#include <opwright/sdk/cpu/policy.hpp>
#include <opwright/sdk/stateless.hpp>
#include <opwright/sdk/workspace.hpp>

#include "cpu/attend.hpp"

namespace deformable_attention_op {
namespace {

class CpuPlan final : public Plan {
 public:
  CpuPlan(const Problem& problem, const Target& target)
      : problem_(problem),
        // Each sample reads four values for each output, and the type hardly changes their cost.
        workers_(cpu::worker_count(target,
                                   4 * sizeof(float) * problem.samples() * problem.output_count())),
        queries_(problem.queries, cpu::tile_size(target, 4096) / problem.pixel_stride()),
        levels_(layout_.add<PixelGrid>(problem.levels)) {}

  std::string policy() const override {
    return policy_text(
        {{"WORKERS", workers_}, {"TILE_SIZE", queries_.length() * problem_.pixel_stride()}});
  }
  std::size_t workspace_size() const override { return layout_.size(); }

  void run(const Pointers& pointers, const Context& context) const override {
    PixelGrid* levels = levels_.in(context.workspace);
    for (int i = 0; i < problem_.levels; ++i) levels[i] = level_of(problem_, pointers, i);
    const std::int64_t tasks = problem_.images * queries_.count();
    cpu::share_out(cpu::pool_of(context), workers_, tasks, [&](std::int64_t item, int) {
      const cpu::Range queries = queries_.take(item);
      attend(problem_, pointers, levels, item, queries);
    });
  }

 private:
  Problem problem_;
  int workers_;
  cpu::Pieces queries_;
  WorkspaceLayout layout_;
  WorkspaceArray<PixelGrid> levels_;
};

std::unique_ptr<Plan> make_plan(const Tensors& tensors, const Attributes& /*attributes*/,
                                const Target& target) {
  return std::make_unique<CpuPlan>(problem_of(tensors), target);
}

}  // namespace

std::unique_ptr<Instance> cpu_instance(const Attributes& /*attributes*/, Device /*device*/) {
  return sdk::stateless_instance(make_plan, is_empty);
}

}  // namespace deformable_attention_op
