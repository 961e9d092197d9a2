// A group norm measures X first. Then each channel gets its entry in a table, and threads take the
// blocks of Y.

#include <opwright/sdk/cpu/policy.hpp>

#include "cpu/fused/blocks.hpp"
#include "cpu/passes.hpp"

namespace fused_norm_op {
namespace {

using cpu::Pieces;

// The first pass of a group norm, on its own.
class Measuring {
 public:
  Measuring(const Problem& problem, const Target& target, WorkspaceLayout& workspace)
      : norm_(problem.norm), passes_(problem.norm, target, workspace) {
    if (problem.skip.is_given && !norm_.has_sum) {
      const std::int64_t width = norm_.channels_last ? norm_.pitch : norm_.channels;
      sum_ = workspace.add<std::byte>(norm_.samples * norm_.pixels * width * size_of(norm_.dtype));
    }
  }

  // Returns what it has measured, which is X or S.
  const void* operator()(const Pointers& pointers, const Context& context,
                         StoredMoments* moments) const {
    void* const sum = norm_.has_sum ? pointers.sum : sum_.in(context.workspace);
    if (norm_.element_count() == 0)
      std::fill_n(moments, norm_.samples * norm_.groups, StoredMoments{});
    passes_.run(
        norm_pointers(pointers, sum), context,
        [this, moments](const group_norm_op::Tile& tile, const group_norm_op::Moments* found) {
          store(tile, found, moments);
        });
    return pointers.skip != nullptr ? sum : pointers.x;
  }

 private:
  void store(const group_norm_op::Tile& tile, const group_norm_op::Moments* found,
             StoredMoments* moments) const {
    if (tile.first_pixel > 0 || tile.first_channel % norm_.group_channels() > 0) return;
    moments += tile.sample * norm_.groups + tile.first_channel / norm_.group_channels();
    for (const auto& [count, mean, squared_deviations] : std::span(found, tile.groups)) {
      const auto rounded = static_cast<float>(mean);
      *moments++ = {static_cast<float>(count), rounded, static_cast<float>(mean - rounded),
                    static_cast<float>(squared_deviations / count)};
    }
  }

  group_norm_op::Problem norm_;
  group_norm_op::Passes passes_;
  WorkspaceArray<std::byte> sum_;
};

class CpuPlan final : public Plan {
 public:
  CpuPlan(const Problem& problem, const Target& target)
      : problem_(problem), table_(problem, workspace_) {
    if (problem.measures_groups()) {
      measuring_.emplace(problem, target, workspace_);
      if (problem.y.is_given)
        moments_ = workspace_.add<StoredMoments>(problem.norm.samples * problem.norm.groups);
    }
    if (problem.output_elements() == 0) return;
    const auto element_bytes = static_cast<std::int64_t>(size_of(problem.norm.dtype));
    const std::int64_t output_bytes = problem.output_elements() * element_bytes;
    workers_ = cpu::worker_count(target, 2 * output_bytes);
    stores_ = cpu::stores_for(target, workers_, output_bytes);

    const bool is_per_pixel = problem.statistic != Statistic::group;
    const bool has_every_channel = is_per_pixel || problem.channels_last;
    // A block stays in L1 between its passes, unless channels are first and its runs would be
    // short.
    tile_size_ =
        cpu::tile_size(target, (problem.channels_last ? 8 << 10 : 256 << 10) / element_bytes);
    channels_ = Pieces(problem.output_channels, has_every_channel ? problem.output_channels : 1);
    pixels_ = Pieces(problem.axes[kAxes - 1].output,
                     std::min(tile_size_ / channels_.length(), kMaxBlockPixels),
                     problem.channels_last ? 1 : cpu::kMaxLanes);
    if (is_per_pixel && problem.skip.is_given) {
      scratch_bytes_ =
          round_up(channels_.length() * pixels_.length() * element_bytes, kWorkspaceAlignment);
      scratch_ = workspace_.add<std::byte>(workers_ * scratch_bytes_);
    }
  }

  std::string policy() const override {
    return policy_text({{"WORKERS", workers_},
                        {"TILE_SIZE", tile_size_},
                        {"STREAM", stores_ == cpu::Stores::streamed}});
  }

  std::size_t workspace_size() const override { return workspace_.size(); }

  void run(const Pointers& all, const Context& context) const override {
    Pointers pointers = problem_.given(all);
    if (measuring_) {
      auto* const moments = problem_.y.is_given ? moments_.in(context.workspace)
                                                : static_cast<StoredMoments*>(pointers.measured);
      pointers.x = (*measuring_)(pointers, context, moments);
      pointers.moments = moments;
    }
    if (problem_.output_elements() == 0) return;
    const Table table = table_.in(context.workspace);
    fill(table, pointers);
    const std::int64_t lines =
        problem_.norm.samples * problem_.axes[0].output * problem_.axes[1].output;
    cpu::share_out(cpu::pool_of(context), workers_, lines * channels_.count() * pixels_.count(),
                   [&](std::int64_t item, int worker) {
                     write_piece(item, pointers, table,
                                 scratch_.in(context.workspace) + worker * scratch_bytes_);
                   });
  }

 private:
  void fill(const Table& table, const Pointers& pointers) const {
    const std::int64_t width = problem_.norm.group_channels();
    const auto* moments = static_cast<const StoredMoments*>(pointers.moments);
    for (std::int64_t first = 0; first < Table::entries(problem_); first += width) {
      const Normaliser group = normaliser_of_group(problem_, moments, first / width);
      for (std::int64_t i = 0; i < width; ++i)
        set_entry(table, first + i, first % problem_.norm.channels + i, group, problem_, pointers);
    }
  }

  // A piece of a line of Y falls into blocks where its source changes.
  void write_piece(std::int64_t item, const Pointers& pointers, const Table& table,
                   void* scratch) const {
    const cpu::Range piece = pixels_.take(item);
    Block block{};
    for (const int axis : {1, 0}) {
      block.at[axis] = item % problem_.axes[axis].output;
      item /= problem_.axes[axis].output;
    }
    block.channels = channels_.take(item);
    block.sample = item;
    const Axis& axis = problem_.axes[kAxes - 1];
    for (std::int64_t at = piece.first; at < piece.end(); at += block.pixels) {
      block.at[kAxes - 1] = at;
      block.source = problem_.source_of(block.at);
      const std::int64_t index = at - axis.before;
      const std::int64_t end = index < 0           ? 0
                               : index < axis.past ? axis.past
                                                   : axis.past + axis.extent;
      const bool is_outside = index < 0 || index >= end;
      block.pixels = is_outside ? 1 : std::min(end - index, piece.end() - at);
      write_block(problem_, pointers, table, block, scratch, stores_);
    }
  }

  Problem problem_;
  WorkspaceLayout workspace_;
  TableSpace table_;
  std::optional<Measuring> measuring_;
  WorkspaceArray<StoredMoments> moments_;
  WorkspaceArray<std::byte> scratch_;
  std::int64_t scratch_bytes_ = 0;
  std::int64_t tile_size_ = 0;
  int workers_ = 1;
  cpu::Stores stores_ = cpu::Stores::cached;
  Pieces channels_;
  Pieces pixels_;
};

class CpuInstance final : public Instance {
 public:
  std::unique_ptr<Plan> plan(const Tensors& tensors, const Attributes& attributes,
                             const Target& target) const override {
    const Problem problem = problem_of(tensors, attributes);
    if (!problem.is_plain()) return std::make_unique<CpuPlan>(problem, target);
    return std::make_unique<PlainPlan>(
        problem, group_norm_op::cpu_plan(problem.norm, problem.activation, target));
  }
};

}  // namespace

std::unique_ptr<Instance> cpu_instance(const Attributes& /*attributes*/, Device /*device*/) {
  return std::make_unique<CpuInstance>();
}

}  // namespace fused_norm_op
