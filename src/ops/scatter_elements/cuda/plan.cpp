#include "kernels/workspace_limit.hpp"
#include "ops/scatter_elements/cuda/flatten.hpp"
#include "ops/scatter_elements/cuda/strategy.hpp"
#include "ops/scatter_elements/kernels.hpp"

namespace opwright::scatter_elements_op {
namespace {

Functions functions_for(const Problem& problem) {
  if (problem.reduction == Reduction::none) {
    // A rank has 31 bits.
    return overwriting_functions(size_of(problem.dtype),
                                 problem.deterministic && problem.update_count() < INT32_MAX);
  }
  return dispatch<float, Half, BFloat16, std::int32_t, std::int64_t>(
      problem.dtype,
      [&]<typename T>(std::type_identity<T>) { return combining_functions<T>(problem.reduction); });
}

// The cells never take more than twice the data and the output, so this is never negative.
std::int64_t spare_workspace(const Call& call, const Functions& functions) {
  constexpr std::int64_t kForSmallArrays = 256 << 10;
  const std::int64_t cells = functions.cell_is_element ? 0 : call.inputs[0]->element_count();
  return static_cast<std::int64_t>(workspace_limit(call)) - cells * functions.cell_bytes -
         kForSmallArrays;
}

class CudaKernel final : public Kernel {
 public:
  CudaKernel(const Call& call, const Target& target) : device_(target.device.index) {
    const Problem problem = problem_of(call);
    const gpu::Properties gpu = gpu::properties_for(target);
    const std::optional<Layout> layout = layout_of(problem);
    if (!layout) flatten_ = std::make_unique<Flatten>(problem, workspace_, gpu);
    const Functions functions = functions_for(problem);
    const Job job{
        .layout = layout ? *layout : flatten_->layout(),
        .dtype = problem.dtype,
        .reduction = problem.reduction,
        .deterministic = problem.deterministic,
        .functions = functions,
        .gpu = gpu,
        .spare_workspace =
            spare_workspace(call, functions) - static_cast<std::int64_t>(workspace_.size()),
    };
    policy_ = choose_policy(job, target.tunables);
    strategy_ = std::visit(
        [&](const auto& policy) { return make_strategy(job, policy, workspace_); }, policy_);
    gpu::prepare_fault_flags();
  }

  std::string policy() const override { return to_string(policy_); }
  std::size_t workspace_size() const override { return workspace_.size(); }

  void run(Views inputs, Views outputs, const Context& context) const override {
    strategy_->run({.data = inputs[0].data,
                    .indices = flatten_ ? (*flatten_)(inputs[1].data, context) : inputs[1].data,
                    .updates = inputs[2].data,
                    .output = outputs[0].data,
                    .bad_index_flag =
                        gpu::fault_flag(device_, context.stream, gpu::Fault::index_out_of_range)},
                   context);
  }

 private:
  int device_;
  WorkspaceLayout workspace_;
  std::unique_ptr<Flatten> flatten_;
  Policy policy_;
  std::unique_ptr<Strategy> strategy_;
};

}  // namespace

std::unique_ptr<Kernel> plan_cuda(const Call& call, const Target& target) {
  return std::make_unique<CudaKernel>(call, target);
}

std::vector<Tunables> cuda_policies() {
  return {
      {{"STRATEGY", "spread"}, {"SPARSE", 0}},
      {{"STRATEGY", "spread"}, {"SPARSE", 1}},
      {{"STRATEGY", "tile"}, {"POSITION_RANGES", 1}, {"OUTERS", 3}},
      {{"STRATEGY", "tile"}, {"WORKGROUP_SIZE", 96}, {"COLUMNS", 5}, {"TARGET_RANGES", 3}},
      {{"STRATEGY", "tile"}, {"POSITION_RANGES", 3}, {"COLUMNS", 64}},
      {{"STRATEGY", "rows"}},
      {{"STRATEGY", "rows"}, {"CAPACITY", 4}},
      {{"STRATEGY", "sort"}},
      {{"STRATEGY", "sort"}, {"UNIT_ROUNDS", 3}, {"KEY_ROUNDS", 2}},
      {{"COMPUTE_CAPABILITY", 75}},
  };
}

}  // namespace opwright::scatter_elements_op
