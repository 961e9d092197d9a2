#include <opwright/sdk/stateless.hpp>
#include <opwright/sdk/tunables.hpp>
#include <opwright/sdk/workspace.hpp>

#include "cuda/policy.hpp"

namespace deformable_convolution_op {
namespace {

class DirectPlan final : public Plan {
 public:
  DirectPlan(const Problem& problem, const Target& target) {
    const std::int64_t site_tiles = ceil_div(problem.sites(), DirectParams::kThreads);
    const int output_tiles = ceil_div(problem.group_outputs(), DirectParams::kOutputs);
    params_ = {.problem = problem,
               .sites = SiteGrid(problem),
               .offset_channels = gpu::Divisor32(problem.offset_channels()),
               .site_tiles = gpu::Divisor32(site_tiles),
               .output_tiles = gpu::Divisor32(output_tiles)};
    launch_ = {direct_kernel(problem.dtype),
               {site_tiles * output_tiles * problem.groups, DirectParams::kThreads},
               gpu::properties_for(target)};
  }

  std::string policy() const override { return "STRATEGY=direct"; }
  bool checks_its_launches() const override { return true; }

  void run(const Pointers& pointers, const Context& context) const override {
    DirectParams bound = params_;
    bound.pointers = pointers;
    launch_(bound, context.stream);
  }

 private:
  DirectParams params_;
  gpu::Launch<DirectParams> launch_;
};

class FusedPlan final : public Plan {
 public:
  FusedPlan(const Problem& problem, const Staging& staging, const FusedPolicy& policy,
            const gpu::Properties& gpu)
      : policy_(policy),
        image_(layout_.add<std::byte>(staging.copy.bytes())),
        weights_(layout_.add<std::byte>(staging.weight_vectors * gpu::kVectorBytes)),
        partial_sums_(layout_.add<float>(policy.partial_sums(problem))),
        is_image_ready_(problem.x.channel == 1 && problem.x.column == problem.channels &&
                        staging.copy.vectors * gpu::kVectorBytes ==
                            problem.channels * static_cast<int>(size_of(problem.dtype))) {
    const Depth& depth = staging.depth;
    prepare_ = {.weight_strides = problem.weight,
                .copy = staging.copy,
                .depth = depth,
                .steps = gpu::Divisor64(depth.steps),
                .out_channels = problem.out_channels,
                .weight_blocks =
                    static_cast<int>(ceil_div(staging.weight_vectors, PrepareParams::kThreads))};
    fused_ = {
        .problem = problem,
        .sites = SiteGrid(problem),
        .depth = depth,
        .pixel_vectors = staging.copy.vectors,
        .offset_group_vectors = gpu::Divisor32(staging.copy.vectors / problem.offset_groups),
        .table_footprints = policy.table_footprints,
        .split_steps = ceil_div(depth.steps, policy.splits),
        .splits = gpu::Divisor32(policy.splits),
        .output_tiles = gpu::Divisor32(ceil_div(problem.group_outputs(), policy.tile.outputs)),
        .groups = gpu::Divisor32(problem.groups)};

    const auto prepare = prepare_kernel(problem.dtype);
    prepare_weights_ = {prepare, {prepare_.weight_blocks, PrepareParams::kThreads}, gpu};
    prepare_both_ = {
        prepare, {prepare_.weight_blocks + staging.copy.blocks(), PrepareParams::kThreads}, gpu};
    multiply_ = {
        fused_kernel(problem.dtype, policy.tile, policy.table_footprints > 0),
        {policy.tiles(problem) * policy.splits, FusedParams::kThreads, policy.shared_bytes()},
        gpu};
    if (policy.splits == 1) return;
    const std::int64_t blocks =
        ceil_div(problem.sites() * problem.out_channels, FusedParams::kThreads);
    finish_ = {finish_kernel(problem.dtype), {blocks, FusedParams::kThreads}, gpu};
  }

  std::string policy() const override { return to_string(policy_); }
  std::size_t workspace_size() const override { return layout_.size(); }
  bool checks_its_launches() const override { return true; }

  void run(const Pointers& pointers, const Context& context) const override {
    const bool reads_in_place = is_image_ready_ && are_aligned(gpu::kVectorBytes, pointers.x);
    PrepareParams prepare = prepare_;
    prepare.pointers = pointers;
    prepare.image = image_.in(context.workspace);
    prepare.weights = weights_.in(context.workspace);
    (reads_in_place ? prepare_weights_ : prepare_both_)(prepare, context.stream);

    FusedParams fused = fused_;
    fused.pointers = pointers;
    fused.pointers.x = reads_in_place ? pointers.x : prepare.image;
    fused.pointers.weight = prepare.weights;
    if (policy_.splits > 1) fused.partial_sums = partial_sums_.in(context.workspace);
    multiply_(fused, context.stream);
    finish_(fused, context.stream);
  }

 private:
  FusedPolicy policy_;
  WorkspaceLayout layout_;
  WorkspaceArray<std::byte> image_;
  WorkspaceArray<std::byte> weights_;
  WorkspaceArray<float> partial_sums_;
  bool is_image_ready_;
  PrepareParams prepare_;
  FusedParams fused_;
  gpu::Launch<PrepareParams> prepare_weights_;
  gpu::Launch<PrepareParams> prepare_both_;
  gpu::Launch<FusedParams> multiply_;
  gpu::Launch<FusedParams> finish_;
};

std::unique_ptr<Plan> make_plan(const Tensors& tensors, const Attributes& attributes,
                                const Target& target) {
  const Problem problem = problem_of(tensors, attributes);
  const std::string_view forced = forced_strategy(target.tunables);
  // Narrower groups would leave nearly all of a tile empty.
  const bool is_wide = std::int64_t{problem.group_channels()} * problem.group_outputs() >= 16;
  if (forced != "direct" && (forced == "fused" || is_wide)) {
    const Staging staging(problem, tensors.x);
    const gpu::Properties gpu = gpu::properties_for(target);
    const Costs costs = costs_for(gpu::card_of(target.device.index));
    if (const auto policy = choose_policy(problem, staging, workspace_limit_of(tensors), gpu, costs,
                                          target.tunables))
      return std::make_unique<FusedPlan>(problem, staging, *policy, gpu);
  }
  return std::make_unique<DirectPlan>(problem, target);
}

}  // namespace

std::unique_ptr<Instance> cuda_instance(const Attributes& /*attributes*/, Device /*device*/) {
  return sdk::stateless_instance(make_plan, is_empty,
                                 {{},
                                  {{"STRATEGY", "fused"}, {"OUTPUTS", 64}},
                                  {{"STRATEGY", "fused"}, {"OUTPUTS", 128}},
                                  {{"STRATEGY", "fused"}, {"OUTPUTS", 256}},
                                  {{"STRATEGY", "direct"}}});
}

std::size_t workspace_bound(const Tensors& largest, const Attributes& /*attributes*/,
                            Device /*device*/) {
  return workspace_limit_of(largest);
}

}  // namespace deformable_convolution_op
