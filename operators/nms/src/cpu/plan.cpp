#include <algorithm>
#include <functional>

#include <opwright/sdk/cpu/policy.hpp>
#include <opwright/sdk/stateless.hpp>
#include <opwright/sdk/workspace.hpp>

#include "cpu/filter.hpp"

namespace nms_op {
namespace {

template <typename T>
struct Convert {
  static float widen(T value) { return static_cast<float>(value); }
  static T narrow(float value) { return static_cast<T>(value); }
};

// Greedy NMS of one image.
template <typename T>
class Selection {
 public:
  Selection(const Problem& problem, const Image<T, Convert<T>>& image, KeptBlock* kept)
      : problem_(problem), image_(image), kept_(kept) {}

  /// Sorts only as many keys as it needs, in batches that grow fourfold.
  void run(std::span<Key> keys, std::size_t batch) {
    for (; !keys.empty() && room() > 0; batch *= 4) {
      const std::span<Key> best = keys.first(std::min(batch, keys.size()));
      std::nth_element(keys.begin(), best.end(), keys.end(), std::greater());
      std::sort(best.begin(), best.end(), std::greater());
      keys = keys.subspan(best.size());
      take(best.first(best.size() / 2));
      const std::span<Key> last = best.subspan(best.size() / 2);
      const std::size_t gained = take(last);
      // Where the last keys fill the output so slowly that all the rest will be tested anyway,
      // testing them first saves sorting those that fail.
      if (gained * keys.size() < room() * last.size()) keys = survivors(keys);
    }
    image_.write_count(count_);
    for (int row = count_; row < problem_.outputs; ++row) image_.write(row, -1);
  }

 private:
  std::size_t room() const { return problem_.outputs - count_; }

  bool survives(const Box& extent, int group) const {
    return !is_suppressed(kept_ + passed_blocks_, count_ - passed_blocks_ * cpu::kMaxLanes, extent,
                          group, problem_.iou_threshold);
  }

  // Returns how many it has kept.
  std::size_t take(std::span<const Key> sorted) {
    std::size_t gained = 0;
    for (std::size_t i = 0; i < sorted.size() && room() > 0; ++i) {
      const int index = index_of(sorted[i]);
      const Box extent = image_.corners_of(index).extent();
      const int group = image_.group_of(index);
      if (!survives(extent, group)) continue;
      KeptBlock& block = kept_[count_ / cpu::kMaxLanes];
      const std::int64_t lane = count_ % cpu::kMaxLanes;
      if (lane == 0) block = {};
      for (int edge = 0; edge < 4; ++edge) block.edges[edge][lane] = extent.at[edge];
      block.groups[lane] = group;
      image_.write(count_++, index);
      ++gained;
    }
    return gained;
  }

  std::span<Key> survivors(std::span<Key> keys) {
    const auto end = std::remove_if(keys.begin(), keys.end(), [&](Key key) {
      return !survives(image_.corners_of(index_of(key)).extent(), image_.group_of(index_of(key)));
    });
    passed_blocks_ = count_ / cpu::kMaxLanes;
    return {keys.begin(), end};
  }

  const Problem& problem_;
  Image<T, Convert<T>> image_;
  KeptBlock* kept_;
  int count_ = 0;
  /// Every key that is left has been tested against so many blocks of kept boxes.
  std::int64_t passed_blocks_ = 0;
};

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
        Selection<T>(problem_, {problem_, pointers, image}, kept).run(keys, batch_);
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

std::unique_ptr<Plan> make_plan(const Tensors& tensors, const Attributes& attributes,
                                const Target& target) {
  return std::make_unique<CpuPlan>(problem_of(tensors, attributes), target);
}

}  // namespace

std::unique_ptr<Instance> cpu_instance(const Attributes& /*attributes*/, Device /*device*/) {
  return sdk::stateless_instance(make_plan, is_empty);
}

}  // namespace nms_op
