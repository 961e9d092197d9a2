#include <algorithm>
#include <functional>

#include <opwright/sdk/cpu/policy.hpp>
#include <opwright/sdk/workspace.hpp>

#include "cpu/filter.hpp"

namespace nms_op {
namespace {

template <typename T>
struct Convert {
  static float widen(T value) { return static_cast<float>(value); }
  static T narrow(float value) { return static_cast<T>(value); }
};

// Sorts only as many keys as it needs, in batches that grow fourfold.
template <typename T>
void select(const Problem& problem, const Image<T, Convert<T>>& image, std::span<Key> keys,
            std::size_t batch, KeptBlock* kept) {
  int count = 0;
  for (; !keys.empty() && count < problem.outputs; batch *= 4) {
    const std::span<Key> best = keys.first(std::min(batch, keys.size()));
    std::nth_element(keys.begin(), best.end(), keys.end(), std::greater());
    std::sort(best.begin(), best.end(), std::greater());
    keys = keys.subspan(best.size());
    for (const Key key : best) {
      const int index = index_of(key);
      const Box extent = image.corners_of(index).extent();
      const int group = image.group_of(index);
      if (is_suppressed(kept, count, extent, group, problem.iou_threshold)) continue;
      KeptBlock& block = kept[count / cpu::kMaxLanes];
      const std::int64_t lane = count % cpu::kMaxLanes;
      if (lane == 0) block = {};
      for (int i = 0; i < 4; ++i) block.edges[i][lane] = extent.at[i];
      block.groups[lane] = group;
      image.write(count, index);
      if (++count == problem.outputs) break;
    }
  }
  image.write_count(count);
  for (int row = count; row < problem.outputs; ++row) image.write(row, -1);
}

class CpuPlan final : public Plan {
 public:
  CpuPlan(const Problem& problem, const Target& target)
      : problem_(problem),
        workers_(
            cpu::worker_count(target, problem.images * problem.scores() * size_of(problem.dtype))),
        parts_(problem.scores(), cpu::tile_size(target, 64 << 10), cpu::kMaxLanes),
        batch_(tunable_within(target.tunables, "BATCH", 4 * std::int64_t{problem.outputs}, 1,
                              1 << 30)),
        kept_blocks_(ceil_div(problem.most_kept(), cpu::kMaxLanes)),
        keys_(layout_.add<Key>(problem.images * problem.scores())),
        counts_(layout_.add<std::int64_t>(problem.images * parts_.count())),
        kept_(layout_.add<KeptBlock>(std::min<std::int64_t>(workers_, problem.images) *
                                     kept_blocks_)) {}

  std::string policy() const override {
    return policy_text({{"WORKERS", workers_}, {"TILE_SIZE", parts_.length()}, {"BATCH", batch_}});
  }
  std::size_t workspace_size() const override { return layout_.size(); }

  void run(const Pointers& pointers, const Context& context) const override {
    ThreadPool& pool = cpu::pool_of(context);
    std::int64_t* counts = counts_.in(context.workspace);
    const auto keys_of = [&](std::int64_t image) {
      return keys_.in(context.workspace) + image * problem_.scores();
    };
    cpu::share_out(pool, workers_, problem_.images * parts_.count(), [&](std::int64_t task, int) {
      std::int64_t image = task;
      const cpu::Range part = parts_.take(image);
      counts[task] =
          list_candidates(problem_, pointers.scores, image, part, keys_of(image) + part.first);
    });
    cpu::share_out(pool, workers_, problem_.images, [&](std::int64_t image, int worker) {
      const std::span<Key> keys = join(keys_of(image), counts + image * parts_.count());
      KeptBlock* kept = kept_.in(context.workspace) + worker * kept_blocks_;
      dispatch_float(problem_.dtype, [&]<typename T>(std::type_identity<T>) {
        select<T>(problem_, {problem_, pointers, image}, keys, batch_, kept);
      });
    });
  }

 private:
  // Each part lists its keys at its own start.
  std::span<Key> join(Key* keys, const std::int64_t* counts) const {
    std::size_t length = 0;
    for (std::int64_t i = 0; i < parts_.count(); ++i) {
      std::memmove(keys + length, keys + parts_[i].first, counts[i] * sizeof(Key));
      length += counts[i];
    }
    return {keys, length};
  }

  Problem problem_;
  int workers_;
  cpu::Pieces parts_;
  std::int64_t batch_;
  std::int64_t kept_blocks_;
  WorkspaceLayout layout_;
  WorkspaceArray<Key> keys_;
  WorkspaceArray<std::int64_t> counts_;
  WorkspaceArray<KeptBlock> kept_;
};

class CpuInstance final : public Instance {
 public:
  std::unique_ptr<Plan> plan(const Tensors& tensors, const Attributes& attributes,
                             const Target& target) const override {
    return std::make_unique<CpuPlan>(problem_of(tensors, attributes), target);
  }
};

}  // namespace

std::unique_ptr<Instance> cpu_instance(const Attributes& /*attributes*/, Device /*device*/) {
  return std::make_unique<CpuInstance>();
}

}  // namespace nms_op
