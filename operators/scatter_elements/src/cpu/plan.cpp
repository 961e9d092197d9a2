// Each tile of the output belongs to one task, which applies its updates in order of position.
// So there are no atomics, and the thread count does not change a bit.
#include <algorithm>
#include <atomic>
#include <cstring>

#include <opwright/sdk/cpu/parallel.hpp>
#include <opwright/sdk/cpu/policy.hpp>
#include <opwright/sdk/workspace.hpp>

#include "cpu/policy.hpp"
#include "cpu/tiles.hpp"

namespace scatter_elements_op {
namespace {

constexpr std::int64_t kTaskBytes = 256 << 10;

[[noreturn]] void refuse_index(std::int64_t index, const Problem& problem) {
  throw Error(ErrorKind::refused, "indices holds " + std::to_string(index) + ", but data has " +
                                      std::to_string(problem.targets) + " elements along the axis");
}

void copy_data(const Problem& problem, const void* data, void* output, ThreadPool& pool,
               int workers) {
  if (data == output) return;
  const cpu::Pieces pieces(problem.data_count() * size_of(problem.dtype), kTaskBytes);
  cpu::share_out(pool, workers, pieces.count(), [&](std::int64_t item, int) {
    const auto [first, count] = pieces[item];
    std::memcpy(static_cast<std::byte*>(output) + first,
                static_cast<const std::byte*>(data) + first, count);
  });
}

// For a call with no updates, or no data for them to go to.
class CopyPlan final : public Plan {
 public:
  CopyPlan(Problem problem, int workers) : problem_(std::move(problem)), workers_(workers) {}

  std::string policy() const override {
    return policy_text({{"STRATEGY", "copy"}, {"WORKERS", workers_}});
  }

  void run(const Pointers& pointers, const Context& context) const override {
    if (problem_.update_count() > 0) {
      refuse_index(problem_.index_dtype == DType::int32
                       ? *static_cast<const std::int32_t*>(pointers.indices)
                       : *static_cast<const std::int64_t*>(pointers.indices),
                   problem_);
    }
    copy_data(problem_, pointers.data, pointers.output, cpu::pool_of(context), workers_);
  }

 private:
  Problem problem_;
  int workers_;
};

class ScatterPlan final : public Plan {
 public:
  ScatterPlan(Problem problem, const Target& target)
      : problem_(std::move(problem)),
        geometry_(problem_),
        policy_(choose_policy(problem_, geometry_, target)),
        total_bytes_(size_of(total_dtype(problem_))) {
    const std::int64_t scratch =
        std::max(policy_.by_elements.scratch(), policy_.by_rows ? policy_.by_rows->scratch() : 0);
    slot_size_ = round_up(scratch, 2 * cpu::kMaxLanes);  // Slots share no cache line.
    const std::int64_t totals =
        slot_size_ * (is_shared() ? policy_.shares.count() : policy_.workers);
    values_ = layout_.add<std::byte>(totals * total_bytes_);
    counts_ = layout_.add<std::int64_t>(problem_.reduction == Reduction::mean ? totals : 0);
    row_targets_ = layout_.add<std::int32_t>(
        policy_.by_rows ? problem_.update_count() / geometry_.columns.extent : 0);
  }

  std::string policy() const override {
    return policy_text({{"STRATEGY", policy_.by_rows ? "rows" : "elements"},
                        {"WORKERS", policy_.workers},
                        {"SHARES", policy_.shares.count()},
                        {"TILE_SIZE", policy_.tile_size},
                        {"STREAM", policy_.by_elements.stores == cpu::Stores::streamed}});
  }

  std::size_t workspace_size() const override { return layout_.size(); }

  void run(const Pointers& pointers, const Context& context) const override {
    Run run{
        {problem_, geometry_, pointers.data, pointers.indices, pointers.updates, pointers.output},
        tile_steps(problem_),
        cpu::pool_of(context),
        context.workspace};
    // Tiles only reach what the updates do.
    if (problem_.outer != problem_.data_outer || problem_.inner != problem_.data_inner) {
      copy_data(problem_, run.job.data, run.job.output, run.pool, policy_.workers);
      run.job.data = run.job.output;
    }
    const Tiling& tiling =
        policy_.by_rows && find_row_targets(run) ? *policy_.by_rows : policy_.by_elements;
    if (is_shared()) {
      run_shares(run, tiling);
    } else {
      cpu::share_out(run.pool, policy_.workers, geometry_.slice_count() * tiling.count(),
                     [&](std::int64_t item, int worker) { run_tile(run, tiling, item, worker); });
    }
    if (run.bad_index != 0) refuse_index(run.bad_index, problem_);
  }

 private:
  struct Run {
    void accumulate(const Tile& tile, const Totals& totals) {
      if (job.row_targets != nullptr) {
        steps.add_rows(job, tile, totals);
      } else if (const auto index = steps.add_elements(job, tile, totals)) {
        bad_index = *index;
      }
    }

    Job job;
    TileSteps steps;
    ThreadPool& pool;
    std::span<std::byte> workspace;
    std::atomic<std::int64_t> bad_index = 0;  // Zero is always in range.
  };

  bool is_shared() const { return policy_.shares.count() > 1; }

  // Indices that differ along their rows mostly do so in the first, which ends the search.
  bool find_row_targets(Run& run) const {
    std::int32_t* row_targets = row_targets_.in(run.workspace);
    const std::int64_t row_size = geometry_.columns.stride.index * geometry_.columns.extent + 1;
    const cpu::Pieces rows(row_targets_.count, kTaskBytes / sizeof(std::int64_t) / row_size);
    std::atomic<bool> is_found = true;
    cpu::share_out(run.pool, policy_.workers, rows.count(), [&](std::int64_t item, int) {
      if (is_found && !run.steps.find_row_targets(run.job, rows[item], row_targets)) {
        is_found = false;
      }
    });
    if (is_found) run.job.row_targets = row_targets;
    return is_found;
  }

  Tile tile_at(const Tiling& tiling, std::int64_t item) const {
    Tile tile{.positions = {0, geometry_.positions.extent}};
    tile.columns = tiling.columns.take(item);
    tile.targets = tiling.targets.take(item);
    tile.lines = tiling.lines.take(item);
    tile.slice = item;
    return tile;
  }

  Totals scratch_totals(const Run& run, const Tile& tile, std::int64_t slot) const {
    return {.values = values_.in(run.workspace) + slot * slot_size_ * total_bytes_,
            .counts = counts_.count > 0 ? counts_.in(run.workspace) + slot * slot_size_ : nullptr,
            .line_stride = tile.targets.count * tile.columns.count,
            .target_stride = tile.columns.count};
  }

  Totals output_totals(const Run& run, const Tile& tile) const {
    return {.values = static_cast<std::byte*>(run.job.output) +
                      data_origin(geometry_, tile) * total_bytes_,
            .counts = nullptr,
            .line_stride = geometry_.lines.stride.data,
            .target_stride = geometry_.target_stride};
  }

  void run_tile(Run& run, const Tiling& tiling, std::int64_t item, int worker) const {
    const Tile tile = tile_at(tiling, item);
    const Totals totals =
        tiling.in_output ? output_totals(run, tile) : scratch_totals(run, tile, worker);
    if (!tiling.in_output || run.job.data != run.job.output) {
      run.steps.start(run.job, tile, totals,
                      tiling.in_output ? tiling.stores : cpu::Stores::cached);
    }
    run.accumulate(tile, totals);
    if (!tiling.in_output) run.steps.finish(run.job, tile, totals, tiling.stores);
  }

  void run_shares(Run& run, const Tiling& tiling) const {
    const Tile whole = tile_at(tiling, 0);
    cpu::share_out(run.pool, policy_.workers, policy_.shares.count(), [&](std::int64_t share, int) {
      Tile tile = whole;
      tile.positions = policy_.shares[share];
      const Totals totals = scratch_totals(run, tile, share);
      if (share == 0) {
        run.steps.start(run.job, tile, totals, cpu::Stores::cached);
      } else {
        run.steps.clear(run.job, tile.size(), totals);
      }
      run.accumulate(tile, totals);
    });
    const Totals totals = scratch_totals(run, whole, 0);
    for (std::int64_t share = 1; share < policy_.shares.count(); ++share) {
      run.steps.merge(whole.size(), totals, scratch_totals(run, whole, share));
    }
    run.steps.finish(run.job, whole, totals, cpu::Stores::cached);
  }

  Problem problem_;
  Geometry geometry_;
  Policy policy_;
  std::int64_t total_bytes_;
  std::int64_t slot_size_;
  WorkspaceLayout layout_;
  WorkspaceArray<std::byte> values_;
  WorkspaceArray<std::int64_t> counts_;
  WorkspaceArray<std::int32_t> row_targets_;
};

class CpuInstance final : public Instance {
 public:
  std::vector<Tunables> candidates(const Tensors& /*tensors*/,
                                   const Attributes& /*attributes*/) const override {
    return {{}, {{"STRATEGY", "rows"}}, {{"STRATEGY", "elements"}}};
  }

  std::unique_ptr<Plan> plan(const Tensors& tensors, const Attributes& attributes,
                             const Target& target) const override {
    Problem problem = problem_of(tensors, attributes);
    if (problem.update_count() == 0 || problem.data_count() == 0) {
      const int workers = cpu::worker_count(target, 2 * tensors.data.storage_bytes());
      return std::make_unique<CopyPlan>(std::move(problem), workers);
    }
    return std::make_unique<ScatterPlan>(std::move(problem), target);
  }
};

}  // namespace

std::unique_ptr<Instance> cpu_instance(const Attributes& /*attributes*/, Device /*device*/) {
  return std::make_unique<CpuInstance>();
}

}  // namespace scatter_elements_op
