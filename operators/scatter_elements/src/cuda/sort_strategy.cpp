#include <algorithm>
#include <bit>
#include <vector>

#include <opwright/sdk/cuda/sort.hpp>

#include "cuda/keys.hpp"
#include "cuda/strategy.hpp"

namespace scatter_elements_op {
namespace {

// Rounds bound the workspace and keep keys within 32 bits. Most calls have one.
class SortStrategy final : public Strategy {
 public:
  SortStrategy(const Job& job, const SortPolicy& policy, WorkspaceLayout& workspace)
      : policy_(policy),
        key_bits_(static_cast<int>(std::bit_width(policy.keys_per_round))),
        cells_(job, workspace) {
    const Layout& layout = job.layout;
    const bool by_rows = has_expanded_rows(layout);
    width_ = gpu::Divisor64(unit_width(layout));
    key_stride_ = by_rows ? layout.data_inner : 1;
    unit_count_ = layout.update_count() / width_.value();
    key_count_ = layout.data_count() / key_stride_;

    const int units = policy.units_per_round;
    key_params_ = {.layout = layout,
                   .units_per_row = gpu::Divisor64(layout.inner / width_.value()),
                   .positions = gpu::Divisor64(layout.positions),
                   .units_are_rows = by_rows};
    make_keys_ = {key_kernel(), {ceil_div(units, kThreads), kThreads}, job.gpu};
    for (auto& buffer : sort_buffers_) buffer = workspace.add<unsigned>(units);
    scratch_ = workspace.add<std::byte>(gpu::sort_scratch_bytes(units, key_bits_));

    for (int runs = units; levels_.empty() || runs > 1;) {
      runs = ceil_div(runs, FoldParams::kRun);
      const std::int64_t threads = runs * width_.value();
      // A last level carries nothing.
      const std::int64_t carries = runs > 1 ? threads : 0;
      levels_.push_back({{job.functions.fold, {ceil_div(threads, kThreads), kThreads}, job.gpu},
                         workspace.add<unsigned>(runs),
                         workspace.add<std::byte>(carries * job.functions.cell_bytes)});
    }
  }

  void run(Operands pointers, const Context& context) const override {
    cells_.place(pointers, context);
    cells_.lift(pointers, context.stream);
    for (std::int64_t unit = 0; unit < unit_count_; unit += policy_.units_per_round) {
      const auto count =
          static_cast<int>(std::min<std::int64_t>(policy_.units_per_round, unit_count_ - unit));
      for (std::int64_t key = 0; key < key_count_; key += policy_.keys_per_round) {
        run_round(pointers, {width_, unit, count, key, policy_.keys_per_round}, context);
      }
    }
    cells_.finish(pointers, context.stream);
  }

 private:
  struct Level {
    gpu::Launch<FoldParams> fold;
    WorkspaceArray<unsigned> carried_keys;
    WorkspaceArray<std::byte> carried_values;
  };

  void run_round(const Operands& pointers, const Units& units, const Context& context) const {
    const auto buffer = [&](int which) { return sort_buffers_[which].in(context.workspace); };
    const gpu::SortBuffers buffers{{buffer(0), buffer(1)}, {buffer(2), buffer(3)}};
    KeyParams key_params = key_params_;
    key_params.pointers = pointers;
    key_params.units = units;
    key_params.keys = buffers.keys[0];
    key_params.numbers = buffers.numbers[0];
    make_keys_(key_params, context.stream);
    const int sorted =
        gpu::sort_by_key(buffers, units.count, key_bits_,
                         {scratch_.in(context.workspace), scratch_.bytes()}, context.stream);

    FoldParams params{pointers,
                      units,
                      key_stride_,
                      units.count,
                      buffers.keys[sorted],
                      buffers.numbers[sorted],
                      pointers.updates};
    for (const Level& level : levels_) {
      params.carried_keys = level.carried_keys.in(context.workspace);
      params.carried_values = level.carried_values.in(context.workspace);
      level.fold(params, context.stream);
      params.entries = ceil_div(params.entries, FoldParams::kRun);
      params.keys = params.carried_keys;
      params.numbers = nullptr;
      params.values = params.carried_values;
    }
  }

  SortPolicy policy_;
  int key_bits_;
  GlobalCells cells_;
  gpu::Divisor64 width_;
  std::int64_t key_stride_;
  std::int64_t unit_count_;
  std::int64_t key_count_;
  KeyParams key_params_;
  gpu::Launch<KeyParams> make_keys_;
  std::array<WorkspaceArray<unsigned>, 4> sort_buffers_;
  WorkspaceArray<std::byte> scratch_;
  std::vector<Level> levels_;
};

}  // namespace

std::unique_ptr<Strategy> make_strategy(const Job& job, const SortPolicy& policy,
                                        WorkspaceLayout& workspace) {
  return std::make_unique<SortStrategy>(job, policy, workspace);
}

}  // namespace scatter_elements_op
