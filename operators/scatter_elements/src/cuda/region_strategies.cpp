// The strategies that walk regions of the updates: spread and tile.

#include <algorithm>
#include <optional>

#include "cuda/strategy.hpp"

namespace scatter_elements_op {
namespace {

// Regions that cover `outer` by `inner` with all their positions.
Regions regions_of(const Layout& layout, const TilePolicy& cut, std::int64_t outer,
                   std::int64_t inner) {
  const std::int64_t positions =
      std::max<std::int64_t>(ceil_div(layout.positions, cut.position_ranges), 1);
  const std::int64_t targets =
      std::max<std::int64_t>(ceil_div(layout.targets, cut.target_ranges), 1);
  const std::int64_t column_blocks = ceil_div(inner, cut.columns);
  const std::int64_t target_ranges = std::max<std::int64_t>(ceil_div(layout.targets, targets), 1);
  const std::int64_t position_ranges = ceil_div(layout.positions, positions);
  const int position_lanes = cut.threads / cut.columns / cut.outers;
  return {.outers = cut.outers,
          .positions = static_cast<int>(positions),
          .targets = static_cast<int>(targets),
          .columns = gpu::Divisor32(cut.columns),
          .position_lanes = gpu::Divisor32(position_lanes),
          .update_step = position_lanes * layout.inner,
          .index_step_words = position_lanes * layout.position_stride * layout.index_bytes / 4,
          .count = ceil_div(outer, cut.outers) * position_ranges * target_ranges * column_blocks,
          .column_blocks = gpu::Divisor64(column_blocks),
          .target_ranges = gpu::Divisor64(target_ranges),
          .position_ranges = gpu::Divisor64(position_ranges)};
}

std::int64_t resident_blocks(const Job& job) { return kSpreadBlocks * job.gpu.multiprocessors; }

// Threads go along the updates' memory: columns first, then positions, then outers.
TilePolicy spread_cut(const Job& job, bool is_in_order) {
  constexpr std::int64_t kMostPerThread = 24;
  const Layout& layout = job.layout;
  const auto lanes = [](std::int64_t extent, std::int64_t most) {
    extent = std::max<std::int64_t>(extent, 1);
    return static_cast<int>(ceil_div(extent, ceil_div(extent, most)));
  };
  const int columns = lanes(layout.inner, layout.inner > kThreads / 2 ? kThreads / 4 : kThreads);
  if (is_in_order) {
    const std::int64_t wanted = ceil_div(layout.outer, job.gpu.multiprocessors);
    const int outers = lanes(layout.outer, std::min<std::int64_t>(wanted, kThreads / columns));
    return {outers * columns, outers, columns, 1, 1};
  }
  const int position_lanes = lanes(layout.positions, kThreads / columns);
  const int outers = lanes(layout.outer, kThreads / columns / position_lanes);
  // Blocks of even length, in as few waves as can be.
  const std::int64_t steps = std::max<std::int64_t>(
      ceil_div(layout.update_count(), resident_blocks(job) * columns * position_lanes * outers), 1);
  const std::int64_t per_thread = ceil_div(steps, ceil_div(steps, kMostPerThread));
  const std::int64_t positions = kThreads / columns / outers * per_thread;
  return {kThreads, outers, columns, 1,
          std::max<std::int64_t>(ceil_div(layout.positions, positions), 1)};
}

class SpreadStrategy final : public Strategy {
 public:
  SpreadStrategy(const Job& job, const SpreadPolicy& policy, WorkspaceLayout& workspace)
      : is_sparse_(policy.is_sparse),
        cells_(job, workspace),
        spread_(job, policy.is_in_order ? Spread::Takes::all_in_order : Spread::Takes::all) {}

  void run(Operands pointers, const Context& context) const override {
    cells_.place(pointers, context);
    if (is_sparse_) {
      cells_.copy_data(pointers, context.stream);
      for (const Pass pass : {Pass::lift, Pass::apply, Pass::finish}) {
        spread_(pointers, pass, context.stream);
      }
    } else {
      cells_.lift(pointers, context.stream);
      spread_(pointers, Pass::apply, context.stream);
      cells_.finish(pointers, context.stream);
    }
  }

 private:
  bool is_sparse_;
  GlobalCells cells_;
  Spread spread_;
};

class TileStrategy final : public Strategy {
 public:
  TileStrategy(const Job& job, const TilePolicy& policy, WorkspaceLayout& workspace)
      : layout_(job.layout),
        regions_(regions_of(layout_, policy, layout_.data_outer, layout_.data_inner)) {
    const int tile_bytes =
        round_up(policy.outers * regions_.targets * policy.columns * job.functions.cell_bytes, 4);
    launch_ = {job.functions.tile, {regions_.count, policy.threads, tile_bytes}, job.gpu};
    if (regions_.position_ranges.value() > 1) cells_.emplace(job, workspace);
  }

  void run(Operands pointers, const Context& context) const override {
    if (cells_) {
      cells_->place(pointers, context);
      cells_->lift(pointers, context.stream);
    }
    launch_({pointers, layout_, regions_}, context.stream);
    if (cells_) cells_->finish(pointers, context.stream);
  }

 private:
  Layout layout_;
  Regions regions_;
  gpu::Launch<TileParams> launch_;
  std::optional<GlobalCells> cells_;
};

}  // namespace

Spread::Spread(const Job& job, Takes takes)
    : layout_(job.layout),
      is_in_order_(takes == Takes::all_in_order),
      regions_(regions_of(layout_, spread_cut(job, is_in_order_), layout_.outer, layout_.inner)) {
  // A block for each region evens out the load, but a small grid costs less when it has no work.
  const std::int64_t most_blocks = takes == Takes::left_over ? resident_blocks(job) : 1 << 30;
  const bool is_huge = std::max(layout_.data_count(), layout_.targets) > INT32_MAX;
  launch_ = {is_huge ? job.functions.spread_huge : job.functions.spread,
             {std::min(regions_.count, most_blocks), kThreads},
             job.gpu};
}

void Spread::operator()(const Operands& pointers, Pass pass, Stream stream,
                        const Buckets& buckets) const {
  launch_(
      {pointers, layout_, regions_, pass, is_in_order_, buckets.is_left_over, buckets.left_over},
      stream);
}

std::unique_ptr<Strategy> make_strategy(const Job& job, const SpreadPolicy& policy,
                                        WorkspaceLayout& workspace) {
  return std::make_unique<SpreadStrategy>(job, policy, workspace);
}

std::unique_ptr<Strategy> make_strategy(const Job& job, const TilePolicy& policy,
                                        WorkspaceLayout& workspace) {
  return std::make_unique<TileStrategy>(job, policy, workspace);
}

}  // namespace scatter_elements_op
