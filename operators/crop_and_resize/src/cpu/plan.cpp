// Chooses between direct and staged reads, and shares the crops among threads.
#include <algorithm>

#include <opwright/sdk/cpu/parallel.hpp>
#include <opwright/sdk/cpu/policy.hpp>
#include <opwright/sdk/stateless.hpp>
#include <opwright/sdk/workspace.hpp>

#include "cpu/crops.hpp"

namespace crop_and_resize_op {
namespace {

using cpu::Pieces;

// Enough outputs to pay for finding their taps.
constexpr std::int64_t kTileSize = 64 << 10;

struct Policy {
  int workers;
  std::int64_t tile_size;
  Stores stores;
};

Operands operands_of(const Pointers& pointers, const Policy& policy) {
  return {pointers.feature_maps, static_cast<const float*>(pointers.rois), pointers.pfmap,
          policy.stores};
}

std::string describe(const char* strategy, const Policy& policy) {
  return policy_text({{"STRATEGY", strategy},
                      {"WORKERS", policy.workers},
                      {"TILE_SIZE", policy.tile_size},
                      {"STREAM", policy.stores == Stores::streamed}});
}

class DirectPlan final : public Plan {
 public:
  DirectPlan(const Problem& problem, const Policy& policy) : problem_(problem), policy_(policy) {
    // Taps are found once for all the channels of a patch, so it takes a few at the least.
    const std::int64_t channels = std::max<std::int64_t>(problem.channels, 1);
    const std::int64_t depth =
        problem.channels_last ? channels : std::min<std::int64_t>(channels, 4);
    const std::int64_t samples = policy.tile_size / depth;
    columns_ = Pieces(problem.crop_width, std::min<std::int64_t>(samples, kMaxPatchSide));
    rows_ = Pieces(problem.crop_height,
                   std::min<std::int64_t>(samples / columns_.length(), kMaxPatchSide));
    channels_ = Pieces(problem.channels,
                       std::max(depth, policy.tile_size / columns_.length() / rows_.length()));
  }

  std::string policy() const override { return describe("direct", policy_); }

  void run(const Pointers& pointers, const Context& context) const override {
    const Operands operands = operands_of(pointers, policy_);
    const std::int64_t patches =
        problem_.images * channels_.count() * problem_.boxes * rows_.count() * columns_.count();
    // All boxes visit a plane before any visits the next, while it is in cache.
    cpu::share_out(cpu::pool_of(context), policy_.workers, patches, [&](std::int64_t item, int) {
      Patch patch{};
      patch.columns = columns_.take(item);
      patch.rows = rows_.take(item);
      const std::int64_t box = item % problem_.boxes;
      item /= problem_.boxes;
      patch.channels = channels_.take(item);
      patch.box = item * problem_.boxes + box;
      crop_direct(problem_, operands, patch);
    });
  }

 private:
  Problem problem_;
  Policy policy_;
  Pieces channels_;
  Pieces rows_;
  Pieces columns_;
};

class StagedPlan final : public Plan {
 public:
  StagedPlan(const Problem& problem, const Policy& policy)
      : problem_(problem),
        policy_(policy),
        channels_(problem.channels, kStageChannels, kStageChannels),
        stage_size_(round_up(problem.image_pixels(), cpu::kMaxLanes) * kStageChannels) {
    // Boxes are only split to occupy the threads, since each piece stages its planes again.
    const std::int64_t pieces = ceil_div(policy.workers, problem.images * channels_.count());
    boxes_ = Pieces(problem.boxes, ceil_div(problem.boxes, pieces));
    taps_ = layout_.add<Tap>(problem.images * problem.boxes * box_taps());
    pixels_ = layout_.add<float>(policy.workers * stage_size_);
  }

  // Staging a pixel costs a fraction of what each sample then saves.
  bool pays_off() const {
    const std::int64_t samples = boxes_.length() * problem_.crop_pixels();
    const bool fills_vectors = problem_.channels >= kStageChannels / 2 || problem_.crop_width < 8;
    return fills_vectors && problem_.image_pixels() <= 4 * samples;
  }

  std::string policy() const override { return describe("staged", policy_); }
  std::size_t workspace_size() const override { return layout_.size(); }

  void run(const Pointers& pointers, const Context& context) const override {
    const Operands operands = operands_of(pointers, policy_);
    ThreadPool& pool = cpu::pool_of(context);
    Tap* const taps = taps_.in(context.workspace);
    const Pieces tap_tasks(problem_.images * problem_.boxes, policy_.tile_size / 8 / box_taps());
    cpu::share_out(pool, policy_.workers, tap_tasks.count(), [&](std::int64_t item, int) {
      for (std::int64_t box = tap_tasks[item].first; box < tap_tasks[item].end(); ++box) {
        const Patch whole{box, {}, {0, problem_.crop_height}, {0, problem_.crop_width}};
        Tap* rows = taps + box * box_taps();
        find_taps(problem_, operands.rois, whole, rows, rows + problem_.crop_height);
      }
    });

    const std::int64_t stages = problem_.images * boxes_.count() * channels_.count();
    cpu::share_out(pool, policy_.workers, stages, [&](std::int64_t item, int worker) {
      Stage stage{.taps = taps, .pixels = pixels_.in(context.workspace) + worker * stage_size_};
      stage.channels = channels_.take(item);
      stage.boxes = boxes_.take(item);
      stage.boxes.first += item * problem_.boxes;
      crop_staged(problem_, operands, stage);
    });
  }

 private:
  std::int64_t box_taps() const { return std::int64_t{problem_.crop_height} + problem_.crop_width; }

  Problem problem_;
  Policy policy_;
  Pieces channels_;
  Pieces boxes_;
  std::int64_t stage_size_;
  WorkspaceLayout layout_;
  WorkspaceArray<Tap> taps_;
  WorkspaceArray<float> pixels_;
};

std::unique_ptr<Plan> make_plan(const Tensors& tensors, const Attributes& /*attributes*/,
                                const Target& target) {
  const Problem problem = problem_of(tensors);
  // Each output reads four values, and the type hardly changes what that costs.
  const int workers = cpu::worker_count(target, 4 * sizeof(float) * problem.output_count());
  const Policy policy{workers, cpu::tile_size(target, kTileSize),
                      cpu::stores_for(target, workers, tensors.pfmap.storage_bytes())};
  const std::string_view forced = forced_strategy(target.tunables);
  if (!problem.channels_last && forced != "direct") {
    auto staged = std::make_unique<StagedPlan>(problem, policy);
    const bool fits = staged->workspace_size() <=
                      workspace_limit(tensors.feature_maps, tensors.rois, tensors.pfmap);
    if (fits && (forced == "staged" || staged->pays_off())) return staged;
  }
  return std::make_unique<DirectPlan>(problem, policy);
}

}  // namespace

std::unique_ptr<Instance> cpu_instance(const Attributes& /*attributes*/, Device /*device*/) {
  return sdk::stateless_instance(make_plan, is_empty, strategies());
}

}  // namespace crop_and_resize_op
