#include <opwright/sdk/cpu/policy.hpp>
#include <opwright/sdk/stateless.hpp>
#include <opwright/sdk/workspace.hpp>

#include "cpu/across_outputs.hpp"
#include "cpu/across_sites.hpp"
#include "cpu/staging.hpp"

namespace deformable_convolution_op {
namespace {

using cpu::Pieces;

constexpr const char* kAcrossOutputs = "across_outputs";
constexpr const char* kAcrossSites = "across_sites";

// What a strategy decides.
struct Tiling {
  const char* strategy;
  Chunks chunks;
  Pieces pixels;
  Pieces outputs;
  std::int64_t scratch_floats;
  /// Both are 0 if the weights are read where they are.
  std::int64_t weight_floats;
  std::int64_t weight_tasks;
  void (*prepare_weights)(const Problem&, const void* weight, std::int64_t task, float* prepared);
  void (*convolve)(const Problem&, const Pointers&, const Tile&);
};

Pieces packed_channels(const Problem& problem) { return {problem.group_channels(), 32}; }

Tiling tile_across_outputs(const Problem& problem, int workers, const Target& target) {
  using namespace across_outputs;
  // A tile's samples and sums stay in L2, and every worker gets a few tiles.
  constexpr std::int64_t kTileFloats = 96 << 10;
  const std::int64_t usual = std::min(kTileFloats / (sample_pitch(problem) + sum_pitch(problem)),
                                      ceil_div(problem.sites(), 2 * workers));
  const Pieces pixels(problem.output_pixels(),
                      std::min<std::int64_t>(cpu::tile_size(target, usual), kMostTileSites),
                      kRowRun);
  return {
      .strategy = kAcrossOutputs,
      .chunks = chunks_of(problem),
      .pixels = pixels,
      .outputs = {problem.out_channels, problem.out_channels},
      .scratch_floats = scratch_floats(problem, pixels.length()),
      .weight_floats = padded_group_outputs(problem) * problem.channels * problem.taps(),
      .weight_tasks = problem.groups * group_panels(problem) * packed_channels(problem).count(),
      .prepare_weights =
          [](const Problem& problem, const void* weight, std::int64_t task, float* packed) {
            const cpu::Range channels = packed_channels(problem).take(task);
            const auto [group, index] = std::div(task, group_panels(problem));
            pack_weights(problem, weight, panel_of(problem, group, index), channels, packed);
          },
      .convolve = convolve,
  };
}

Pieces widened_outputs(const Problem& problem) { return {problem.out_channels, 16}; }

Tiling tile_across_sites(const Problem& problem, bool widens, int workers, const Target& target) {
  using namespace across_sites;
  const Pieces pixels(problem.output_pixels(),
                      std::min<std::int64_t>(cpu::tile_size(target, kTileSites), kTileSites),
                      cpu::kMaxLanes);
  // Tiles that split the output channels gather the same samples, so that is only to fill workers.
  const std::int64_t parts = ceil_div(workers, problem.images * pixels.count());
  const Pieces outputs(problem.out_channels, ceil_div(problem.out_channels, parts), kRowRun);
  const std::int64_t depth = std::int64_t{problem.group_channels()} * problem.taps();
  return {
      .strategy = kAcrossSites,
      .chunks = chunks_of(problem),
      .pixels = pixels,
      .outputs = outputs,
      .scratch_floats = scratch_floats(problem, outputs.length()),
      .weight_floats = widens ? problem.out_channels * depth : 0,
      .weight_tasks = widens ? widened_outputs(problem).count() : 0,
      .prepare_weights =
          [](const Problem& problem, const void* weight, std::int64_t task, float* widened) {
            widen_weights(problem, weight, widened_outputs(problem)[task], widened);
          },
      .convolve = convolve,
  };
}

bool goes_across_sites(const Problem& problem, const Tunables& tunables) {
  // A tile's memory grows with the taps.
  constexpr int kMostTaps = 1024;
  const std::string_view forced = forced_strategy(tunables);
  if (forced == kAcrossOutputs || problem.taps() > kMostTaps) return false;
  if (forced == kAcrossSites || problem.group_outputs() <= cpu::kMaxLanes / 2) return true;
  // Packing takes about as long as 64 sites do. Transposing the samples adds about a twelfth.
  const std::int64_t lanes = problem.images * round_up(problem.output_pixels(), cpu::kMaxLanes);
  return lanes + lanes / 12 < problem.sites() + 64;
}

class CpuPlan final : public Plan {
 public:
  CpuPlan(const Problem& problem, int workers, const Tiling& tiling)
      : problem_(problem),
        workers_(workers),
        tiling_(tiling),
        scratch_(layout_.add<float>(workers * tiling.scratch_floats)),
        weights_(layout_.add<float>(tiling.weight_floats)) {
    if (problem.x.channel == 1 || tiling.chunks.length() == 1) return;
    staged_pixels_ =
        Pieces(problem.image_pixels(), std::max<std::int64_t>(8192 / tiling.chunks.length(), 128),
               cpu::kMaxLanes);
    image_ = layout_.add<std::byte>(problem.images * problem.channels * problem.image_pixels() *
                                    size_of(problem.dtype));
  }

  std::string policy() const override {
    return policy_text({{"STRATEGY", tiling_.strategy},
                        {"WORKERS", workers_},
                        {"TILE_SIZE", tiling_.pixels.length()}});
  }
  std::size_t workspace_size() const override { return layout_.size(); }

  void run(const Pointers& pointers, const Context& context) const override {
    const Pointers prepared = prepare(pointers, context);
    const std::int64_t tasks = problem_.images * tiling_.pixels.count() * tiling_.outputs.count();
    cpu::share_out(cpu::pool_of(context), workers_, tasks, [&](std::int64_t item, int worker) {
      const cpu::Range outputs = tiling_.outputs.take(item);
      const cpu::Range pixels = tiling_.pixels.take(item);
      float* scratch = scratch_.in(context.workspace) + worker * tiling_.scratch_floats;
      tiling_.convolve(problem_, prepared, {item, pixels, outputs, scratch});
    });
  }

 private:
  // Brings the image and the weights into the strategy's form, unless they have it already.
  Pointers prepare(const Pointers& pointers, const Context& context) const {
    float* weights = weights_.in(context.workspace);
    std::byte* image = image_.in(context.workspace);
    const Chunks& chunks = tiling_.chunks;
    const std::int64_t stage_tasks = problem_.images * chunks.count() * staged_pixels_.count();
    const std::int64_t tasks = stage_tasks + tiling_.weight_tasks;
    cpu::share_out(cpu::pool_of(context), workers_, tasks, [&](std::int64_t item, int) {
      if (item >= stage_tasks)
        return tiling_.prepare_weights(problem_, pointers.weight, item - stage_tasks, weights);
      const cpu::Range pixels = staged_pixels_.take(item);
      stage_pixels(problem_, pointers.x, item / chunks.count(), chunks[item % chunks.count()],
                   pixels, image);
    });
    Pointers prepared = pointers;
    if (tiling_.weight_tasks > 0) prepared.weight = weights;
    if (stage_tasks > 0) prepared.x = image;
    return prepared;
  }

  Problem problem_;
  int workers_;
  Tiling tiling_;
  Pieces staged_pixels_;
  WorkspaceLayout layout_;
  WorkspaceArray<float> scratch_;
  WorkspaceArray<float> weights_;
  WorkspaceArray<std::byte> image_;
};

std::unique_ptr<Plan> make_plan(const Tensors& tensors, const Attributes& attributes,
                                const Target& target) {
  const Problem problem = problem_of(tensors, attributes);
  // A sample costs about as much as 16 multiplications, and four of those as moving a byte.
  const int workers =
      cpu::worker_count(target, problem.sites() * problem.taps() * problem.channels *
                                    (problem.group_outputs() + 16) / 4);
  const bool widens = problem.dtype != DType::float32 || !tensors.weight.is_linear();
  return std::make_unique<CpuPlan>(problem, workers,
                                   goes_across_sites(problem, target.tunables)
                                       ? tile_across_sites(problem, widens, workers, target)
                                       : tile_across_outputs(problem, workers, target));
}

}  // namespace

std::unique_ptr<Instance> cpu_instance(const Attributes& /*attributes*/, Device /*device*/) {
  return sdk::stateless_instance(
      make_plan, is_empty, {{}, {{"STRATEGY", kAcrossOutputs}}, {{"STRATEGY", kAcrossSites}}});
}

}  // namespace deformable_convolution_op
