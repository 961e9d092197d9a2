// Each tile of the output belongs to one task, which applies its edges in order. A tile with very
// many, as around a hub, is shared out and merged in order. So there are no atomics, and the thread
// count does not change a bit.
#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include <opwright/sdk/cpu/policy.hpp>
#include <opwright/sdk/workspace.hpp>

#include "cpu/policy.hpp"
#include "cpu/tiles.hpp"

namespace gather_scatter_op {
namespace {

class CpuPlan final : public Plan {
 public:
  CpuPlan(const Problem& problem, const Target& target)
      : problem_(problem),
        policy_(choose_policy(problem, target)),
        tile_workers_(static_cast<int>(std::min<std::int64_t>(policy_.workers, policy_.tiles))),
        // Threads share no cache line.
        totals_stride_(round_up(policy_.tile_rows * problem.width, cpu::kMaxLanes)),
        counts_stride_(needs_counts(problem) ? round_up(policy_.tile_rows, cpu::kMaxLanes) : 0),
        cursors_stride_(round_up(policy_.tiles, cpu::kMaxLanes)) {
    const std::int64_t slots = tile_workers_ + shares_of(problem.edges);
    totals_ = layout_.add<float>(slots * totals_stride_);
    counts_ = layout_.add<int>(slots * counts_stride_);
    starts_ = layout_.add<Start>(policy_.tiles + 1);
    if (policy_.is_direct()) return;
    cursors_ = layout_.add<int>(policy_.chunks.count() * cursors_stride_);
    edges_ = layout_.add<Edge>(problem.edges);
  }

  std::string policy() const override {
    return policy_text({{"STRATEGY", policy_.is_direct() ? "direct" : "buckets"},
                        {"WORKERS", policy_.workers},
                        {"TILE_SIZE", policy_.tile_rows * problem_.width},
                        {"SPAN", policy_.span},
                        {"STREAM", policy_.stores == cpu::Stores::streamed}});
  }

  std::size_t workspace_size() const override { return layout_.size(); }

  void run(const Pointers& pointers, const Context& context) const override {
    Run run{{problem_, pointers, policy_.tile_bits},
            tile_steps(problem_),
            cpu::pool_of(context),
            context.workspace,
            {starts_.in(context.workspace), starts_.count}};
    if (policy_.is_direct()) {
      run.starts[0] = {};
      run.starts[1] = {problem_.edges, shares_of(problem_.edges)};
    } else {
      fill_buckets(run);
    }
    cpu::share_out(run.pool, policy_.workers, run.starts.back().share,
                   [&](std::int64_t share, int) { run_share(run, share); });
    cpu::share_out(run.pool, tile_workers_, policy_.tiles,
                   [&](std::int64_t tile, int worker) { run_tile(run, tile, worker); });
    if (run.has_skipped) run.list.refuse();
  }

 private:
  // The first edge and the first share of a tile.
  struct Start {
    int edge;
    int share;
  };

  struct Run {
    EdgeList list;
    TileSteps steps;
    ThreadPool& pool;
    std::span<std::byte> workspace;
    std::span<Start> starts;
    std::atomic<bool> has_skipped = false;
  };

  // None, for a tile that one task takes.
  int shares_of(int edges) const {
    const auto shares = static_cast<int>(edges / policy_.span);
    return shares > 1 ? shares : 0;
  }

  // A stable counting sort.
  void fill_buckets(Run& run) const {
    const cpu::Pieces& chunks = policy_.chunks;
    const auto cursors = [&](std::int64_t chunk) {
      return cursors_.in(run.workspace) + chunk * cursors_stride_;
    };
    cpu::share_out(run.pool, policy_.workers, chunks.count(), [&](std::int64_t chunk, int) {
      std::fill_n(cursors(chunk), policy_.tiles, 0);
      run.list.count(chunks[chunk], cursors(chunk));
    });
    Start next{};
    for (std::int64_t tile = 0; tile < policy_.tiles; ++tile) {
      run.starts[tile] = next;
      for (std::int64_t chunk = 0; chunk < chunks.count(); ++chunk)
        next.edge += std::exchange(cursors(chunk)[tile], next.edge);
      next.share += shares_of(next.edge - run.starts[tile].edge);
    }
    run.starts.back() = next;
    run.has_skipped = next.edge < problem_.edges;
    cpu::share_out(run.pool, policy_.workers, chunks.count(), [&](std::int64_t chunk, int) {
      run.list.place(chunks[chunk], cursors(chunk), edges_.in(run.workspace));
    });
  }

  // The workers' slots come first, and then the shares'.
  Tile tile_in(const Run& run, std::int64_t slot, std::int64_t tile) const {
    const std::int64_t first = tile * policy_.tile_rows;
    return {.rows = {first, std::min(policy_.tile_rows, problem_.targets.count - first)},
            .totals = totals_.in(run.workspace) + slot * totals_stride_,
            .counts = counts_.in(run.workspace) + slot * counts_stride_};
  }

  void accumulate(Run& run, const Tile& tile, std::int64_t begin, std::int64_t end,
                  bool is_first) const {
    const Pointers& pointers = run.list.pointers;
    run.steps.start(problem_, pointers, tile, is_first && problem_.includes_self);
    if (!policy_.is_direct()) {
      const Edge* edges = edges_.in(run.workspace);
      return run.steps.add(problem_, pointers, tile, {edges + begin, edges + end});
    }
    std::array<Edge, 1024> batch;
    for (std::int64_t first = begin; first < end; first += std::ssize(batch)) {
      const cpu::Range range{first, std::min(std::ssize(batch), end - first)};
      const std::span<const Edge> edges = run.list.read(range, batch.data());
      if (std::ssize(edges) < range.count) run.has_skipped = true;
      run.steps.add(problem_, pointers, tile, edges);
    }
  }

  void run_share(Run& run, std::int64_t share) const {
    const auto end = std::ranges::upper_bound(run.starts, share, {}, &Start::share);
    const Start start = end[-1];
    const auto boundary = [&](std::int64_t at) {
      return start.edge +
             (at - start.share) * (end->edge - start.edge) / (end->share - start.share);
    };
    accumulate(run, tile_in(run, tile_workers_ + share, end - run.starts.begin() - 1),
               boundary(share), boundary(share + 1), share == start.share);
  }

  void run_tile(Run& run, std::int64_t index, int worker) const {
    const Start start = run.starts[index];
    const Start end = run.starts[index + 1];
    const bool is_shared = start.share < end.share;
    const Tile tile = tile_in(run, is_shared ? tile_workers_ + start.share : worker, index);
    if (!is_shared) accumulate(run, tile, start.edge, end.edge, true);
    for (int share = start.share + 1; share < end.share; ++share)
      run.steps.merge(problem_, tile, tile_in(run, tile_workers_ + share, index));
    run.steps.finish(problem_, run.list.pointers, tile, policy_.stores);
  }

  Problem problem_;
  Policy policy_;
  int tile_workers_;
  std::int64_t totals_stride_;
  std::int64_t counts_stride_;
  std::int64_t cursors_stride_;
  WorkspaceLayout layout_;
  WorkspaceArray<float> totals_;
  WorkspaceArray<int> counts_;
  WorkspaceArray<Start> starts_;
  WorkspaceArray<int> cursors_;
  WorkspaceArray<Edge> edges_;
};

class CpuInstance final : public Instance {
 public:
  std::vector<Tunables> candidates(const Tensors& /*tensors*/,
                                   const Attributes& /*attributes*/) const override {
    return {{}, {{"STRATEGY", "direct"}}, {{"STRATEGY", "buckets"}}};
  }

  std::unique_ptr<Plan> plan(const Tensors& tensors, const Attributes& attributes,
                             const Target& target) const override {
    const Problem problem = problem_of(tensors, attributes);
    if (problem.width == 0) return std::make_unique<sdk::IdlePlan<Pointers>>();
    return std::make_unique<CpuPlan>(problem, target);
  }
};

}  // namespace

std::unique_ptr<Instance> cpu_instance(const Attributes& /*attributes*/, Device /*device*/) {
  return std::make_unique<CpuInstance>();
}

}  // namespace gather_scatter_op
