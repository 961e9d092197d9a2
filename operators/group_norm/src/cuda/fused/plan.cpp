// Up to three launches: a group norm's moments, the table of the channels, and Y.

#include "cuda/plan.hpp"

#include <opwright/sdk/tunables.hpp>

#include "cuda/fused/params.hpp"

namespace fused_norm_op {
namespace {

using group_norm_op::Result;

// The kernel that writes Y, for one width of vector.
struct Grid {
  Grid() = default;
  Grid(const Problem& problem, int lanes, const gpu::Properties& gpu, const Tunables& tunables)
      : lanes(lanes),
        threads(static_cast<int>(
            round_up(tunable_within(tunables, "PIXEL_WORKGROUP_SIZE", 128, 1, kMaxThreads),
                     gpu::kWarpSize))),
        params(params_of(problem, lanes, gpu, tunables)),
        launch(kernel_for(problem.norm.dtype, lanes > 1, problem.channels_last),
               {ceil_div(params.positions << params.team_shift, threads), threads}, gpu) {}

  int lanes = 1;
  int threads = 0;
  Params params{};
  gpu::Launch<Params> launch;
};

// Nothing is read twice, so it has no use for a stash.
std::unique_ptr<group_norm_op::Plan> plan_measuring(const Problem& problem, Target target) {
  target.tunables.try_emplace("STASH", 0);
  return group_norm_op::cuda_plan(problem.norm, Result::moments, target);
}

class CudaPlan final : public Plan {
 public:
  CudaPlan(const Problem& problem, const Target& target)
      : problem_(problem),
        measuring_(problem.measures_groups() ? plan_measuring(problem, target) : nullptr),
        // It is first, since that plan takes its workspace from the start.
        exchange_(workspace_.add<std::byte>(measuring_ ? measuring_->workspace_size() : 0)),
        table_(problem, workspace_) {
    const gpu::Properties gpu = gpu::properties_for(target);
    const std::int64_t groups = problem.norm.samples * problem.norm.groups;
    if (measuring_ && problem.y.is_given) moments_ = workspace_.add<StoredMoments>(groups);
    const auto blocks_for = [](std::int64_t threads) {
      return gpu::LaunchShape{ceil_div(threads, kMaxThreads), kMaxThreads};
    };
    if (measuring_ && problem.norm.element_count() == 0)
      clear_ = {clear_kernel(), blocks_for(groups), gpu};
    if (problem.output_elements() == 0) return;
    fill_table_ = {table_kernel(), blocks_for(Table::entries(problem)), gpu};
    table_params_ = {.problem = problem,
                     .entries = Table::entries(problem),
                     .channels = gpu::Divisor64(problem.norm.channels),
                     .group_channels = gpu::Divisor64(problem.norm.group_channels())};
    const bool may_be_wide =
        int_tunable(target.tunables, "VECTOR_BYTES").value_or(gpu::kVectorBytes) >=
        gpu::kVectorBytes;
    aligned_ = {problem, may_be_wide ? widest_vector(problem) : 1, gpu, target.tunables};
    unaligned_ = {problem, 1, gpu, target.tunables};
  }

  std::string policy() const override {
    return (measuring_ ? measuring_->policy() + " " : "") +
           policy_text({{"PIXEL_THREADS", 1 << aligned_.params.team_shift},
                        {"PIXEL_WORKGROUP_SIZE", aligned_.threads}});
  }

  std::size_t workspace_size() const override { return workspace_.size(); }
  bool checks_its_launches() const override { return true; }

  void run(const Pointers& all, const Context& context) const override {
    Pointers pointers = problem_.given(all);
    if (measuring_) measure(pointers, context);
    if (problem_.output_elements() == 0) return;

    TableParams table_params = table_params_;
    table_params.pointers = pointers;
    table_params.table = table_.in(context.workspace);
    fill_table_(table_params, context.stream);

    const Grid& grid = are_aligned(gpu::kVectorBytes, pointers.x, pointers.y, pointers.sum)
                           ? aligned_
                           : unaligned_;
    Params params = grid.params;
    params.pointers = pointers;
    params.table = table_params.table;
    params.has_vectors = operands_with_vectors(problem_, pointers, grid.lanes);
    grid.launch(params, context.stream);
  }

 private:
  // Leaves the pointers as the later kernels need them.
  void measure(Pointers& pointers, const Context& context) const {
    auto* const moments = problem_.y.is_given ? moments_.in(context.workspace)
                                              : static_cast<StoredMoments*>(pointers.measured);
    clear_({moments, problem_.norm.samples * problem_.norm.groups}, context.stream);
    measuring_->run(norm_pointers(pointers, moments), context);
    pointers.moments = moments;
    if (pointers.sum == nullptr) return;
    pointers.x = std::exchange(pointers.sum, nullptr);
    pointers.skip = nullptr;
  }

  Problem problem_;
  WorkspaceLayout workspace_;
  std::unique_ptr<group_norm_op::Plan> measuring_;
  WorkspaceArray<std::byte> exchange_;
  TableSpace table_;
  WorkspaceArray<StoredMoments> moments_;
  gpu::Launch<ClearParams> clear_;
  TableParams table_params_{};
  gpu::Launch<TableParams> fill_table_;
  Grid aligned_;
  Grid unaligned_;
};

class CudaInstance final : public Instance {
 public:
  std::vector<Tunables> candidates(const Tensors& tensors,
                                   const Attributes& /*attributes*/) const override {
    if (tensors.y == nullptr) return {};
    return {{}, {{"PIXEL_THREADS", 4}}, {{"PIXEL_THREADS", 16}}, {{"PIXEL_WORKGROUP_SIZE", 256}}};
  }

  std::unique_ptr<Plan> plan(const Tensors& tensors, const Attributes& attributes,
                             const Target& target) const override {
    const Problem problem = problem_of(tensors, attributes);
    if (!problem.is_plain() || problem.activation.kind > Activation::Kind::silu)
      return std::make_unique<CudaPlan>(problem, target);
    return std::make_unique<PlainPlan>(
        problem, group_norm_op::cuda_plan(problem.norm, Result::normalised, target));
  }
};

}  // namespace

std::unique_ptr<Instance> cuda_instance(const Attributes& /*attributes*/, Device /*device*/) {
  return std::make_unique<CudaInstance>();
}

}  // namespace fused_norm_op
