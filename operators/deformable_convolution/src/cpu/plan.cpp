#include <opwright/sdk/cpu/policy.hpp>
#include <opwright/sdk/workspace.hpp>

#include "cpu/tiles.hpp"

namespace deformable_convolution_op {
namespace {

using cpu::Pieces;

// A tile's samples and sums stay in L2, and every worker gets a few tiles.
std::int64_t usual_tile_sites(const Problem& problem, int workers) {
  constexpr std::int64_t kTileFloats = 96 << 10;
  const std::int64_t fitting = kTileFloats / (sample_pitch(problem) + sum_pitch(problem));
  return std::min(fitting, ceil_div(problem.sites(), 2 * workers));
}

class CpuPlan final : public Plan {
 public:
  CpuPlan(const Problem& problem, const Target& target)
      : problem_(problem),
        // Four multiplications take about as long as moving a byte.
        workers_(cpu::worker_count(target, problem.sites() * problem.taps() * problem.channels *
                                               padded_group_outputs(problem) / 4)),
        tiles_(problem.output_pixels(),
               std::min<std::int64_t>(cpu::tile_size(target, usual_tile_sites(problem, workers_)),
                                      kMostTileSites),
               kSiteRun),
        packed_channels_(problem.group_channels(), 32),
        tile_rows_(round_up(tiles_.length(), kSiteRun)),
        samples_(layout_.add<float>(workers_ * tile_rows_ * sample_pitch(problem))),
        sums_(layout_.add<float>(workers_ * tile_rows_ * sum_pitch(problem))),
        weights_(
            layout_.add<float>(padded_group_outputs(problem) * problem.channels * problem.taps())) {
    if (problem.x.channel == 1) return;
    const std::int64_t image_size = std::int64_t{problem.channels} * problem.image_pixels();
    staged_pixels_ = Pieces(problem.image_pixels(), 128, cpu::kMaxLanes);
    image_ = layout_.add<std::byte>(problem.images * image_size * size_of(problem.dtype));
    problem_.x = {image_size, 1, std::int64_t{problem.channels} * problem.columns.extent,
                  problem.channels};
  }

  std::string policy() const override {
    return policy_text({{"WORKERS", workers_}, {"TILE_SIZE", tiles_.length()}});
  }
  std::size_t workspace_size() const override { return layout_.size(); }

  void run(const Pointers& pointers, const Context& context) const override {
    const Pointers prepared = prepare(pointers, context);
    const std::int64_t tasks = problem_.images * tiles_.count();
    cpu::share_out(cpu::pool_of(context), workers_, tasks, [&](std::int64_t item, int worker) {
      const cpu::Range pixels = tiles_.take(item);
      const std::int64_t row = worker * tile_rows_;
      convolve_tile(problem_, prepared,
                    {item, pixels, samples_.in(context.workspace) + row * sample_pitch(problem_),
                     sums_.in(context.workspace) + row * sum_pitch(problem_)});
    });
  }

 private:
  // Packs the weights, and stages the image unless its channels are last already.
  Pointers prepare(const Pointers& pointers, const Context& context) const {
    float* weights = weights_.in(context.workspace);
    std::byte* image = image_.in(context.workspace);
    const std::int64_t panels = group_panels(problem_);
    const std::int64_t stage_tasks = problem_.images * staged_pixels_.count();
    const std::int64_t tasks = stage_tasks + problem_.groups * panels * packed_channels_.count();
    cpu::share_out(cpu::pool_of(context), workers_, tasks, [&](std::int64_t item, int) {
      if (item < stage_tasks) {
        const cpu::Range pixels = staged_pixels_.take(item);
        return stage_pixels(problem_, pointers.x, item, pixels, image);
      }
      item -= stage_tasks;
      const cpu::Range channels = packed_channels_.take(item);
      pack_weights(problem_, pointers.weight, panel_of(problem_, item / panels, item % panels),
                   channels, weights);
    });
    Pointers prepared = pointers;
    prepared.weight = weights;
    if (stage_tasks > 0) prepared.x = image;
    return prepared;
  }

  /// With the strides of the staged image, if there is one.
  Problem problem_;
  int workers_;
  Pieces tiles_;
  Pieces packed_channels_;
  Pieces staged_pixels_;
  std::int64_t tile_rows_;
  WorkspaceLayout layout_;
  WorkspaceArray<float> samples_;
  WorkspaceArray<float> sums_;
  WorkspaceArray<float> weights_;
  WorkspaceArray<std::byte> image_;
};

class CpuInstance final : public Instance {
 public:
  std::unique_ptr<Plan> plan(const Tensors& tensors, const Attributes& attributes,
                             const Target& target) const override {
    if (tensors.output.element_count() == 0) return std::make_unique<sdk::IdlePlan<Pointers>>();
    return std::make_unique<CpuPlan>(problem_of(tensors, attributes), target);
  }
};

}  // namespace

std::unique_ptr<Instance> cpu_instance(const Attributes& /*attributes*/, Device /*device*/) {
  return std::make_unique<CpuInstance>();
}

}  // namespace deformable_convolution_op
