#include <algorithm>

#include <opwright/sdk/cuda/clear.hpp>

#include "cuda/strategy.hpp"

namespace scatter_elements_op {
namespace {

// How much of the indices one block compares.
constexpr std::int64_t kVectorsPerBlock = 4096;

class RowStrategy final : public Strategy {
 public:
  RowStrategy(const Job& job, const RowPolicy& policy, WorkspaceLayout& workspace)
      : cells_(job, workspace), spread_(job, Spread::Takes::left_over), capacity_(policy.capacity) {
    const Layout& layout = job.layout;
    const std::int64_t buckets = layout.outer * layout.targets;
    const std::int64_t rows = layout.outer * layout.positions;
    counts_ = workspace.add<unsigned>(1 + buckets);
    lists_ = workspace.add<int>(buckets * capacity_);
    is_left_over_ = workspace.add<std::uint8_t>(rows);
    clear_ = {counts_.bytes(), job.gpu};

    const std::int64_t index_vectors =
        layout.inner_stride == 0 ? 1 : layout.inner * layout.index_bytes / gpu::kVectorBytes;
    const auto rows_per_block =
        static_cast<int>(std::clamp<std::int64_t>(kVectorsPerBlock / index_vectors, 1, kThreads));
    bucket_params_ = {.layout = layout,
                      .positions = gpu::Divisor32(layout.positions),
                      .row_vectors = gpu::Divisor32(index_vectors),
                      .rows_per_block = rows_per_block};
    bucket_ = {bucket_kernel(), {ceil_div(rows, rows_per_block), kThreads}, job.gpu};

    row_vectors_ = gpu::Divisor64(layout.inner * job.element_bytes() / gpu::kVectorBytes);
    vectors_ = buckets * row_vectors_.value();
    const std::int64_t blocks = ceil_div(vectors_, kThreads);
    gather_ = {job.functions.gather, {blocks, kThreads}, job.gpu};
    if (job.functions.cell_is_element) return;
    // No more blocks than run at once, so that it costs little when there is nothing to do.
    finish_gather_ = {job.functions.finish_gather,
                      {std::min(blocks, gpu::resident_blocks(job.gpu, kThreads)), kThreads},
                      job.gpu};
  }

  void run(Operands pointers, const Context& context) const override {
    cells_.place(pointers, context);
    const bool reads_index_vectors = bucket_params_.layout.inner_stride != 0;
    const bool is_aligned =
        are_aligned(gpu::kVectorBytes, pointers.data, pointers.updates, pointers.output,
                    reads_index_vectors ? pointers.indices : nullptr);
    if (!is_aligned) {
      cells_.lift(pointers, context.stream);
      spread_(pointers, Pass::apply, context.stream);
      return cells_.finish(pointers, context.stream);
    }
    const GatherParams params{pointers, fill_buckets(pointers, context), vectors_, row_vectors_};
    gather_(params, context.stream);
    spread_(pointers, Pass::apply, context.stream, params.buckets);
    finish_gather_(params, context.stream);
  }

 private:
  Buckets fill_buckets(const Operands& pointers, const Context& context) const {
    unsigned* cleared = counts_.in(context.workspace);
    const Buckets buckets{.counts = cleared + 1,
                          .rows = lists_.in(context.workspace),
                          .capacity = capacity_,
                          .is_left_over = is_left_over_.in(context.workspace),
                          .left_over = cleared};
    clear_(cleared, context.stream);
    BucketParams params = bucket_params_;
    params.pointers = pointers;
    params.buckets = buckets;
    bucket_(params, context.stream);
    return buckets;
  }

  GlobalCells cells_;
  Spread spread_;
  int capacity_;
  WorkspaceArray<unsigned> counts_;
  WorkspaceArray<int> lists_;
  WorkspaceArray<std::uint8_t> is_left_over_;
  gpu::Clear clear_;
  BucketParams bucket_params_;
  gpu::Launch<BucketParams> bucket_;
  std::int64_t vectors_;
  gpu::Divisor64 row_vectors_;
  gpu::Launch<GatherParams> gather_;
  gpu::Launch<GatherParams> finish_gather_;
};

}  // namespace

std::unique_ptr<Strategy> make_strategy(const Job& job, const RowPolicy& policy,
                                        WorkspaceLayout& workspace) {
  return std::make_unique<RowStrategy>(job, policy, workspace);
}

}  // namespace scatter_elements_op
