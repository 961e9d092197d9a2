#include "cuda/listing.hpp"

#include <bit>

#include <opwright/sdk/cuda/sort.hpp>

namespace gather_scatter_op {
namespace {

constexpr const char* kBadIndex =
    "the indices in sources or targets include one out of range; the GPU skipped those edges";
constexpr std::int64_t kTallyWords = sizeof(Tally) / sizeof(int);

}  // namespace

Listing::Listing(const Problem& problem, const Policy& policy, const gpu::Properties& gpu,
                 WorkspaceLayout& workspace)
    : problem_(problem),
      policy_(policy),
      key_bits_(
          static_cast<int>(std::bit_width(static_cast<unsigned>(problem.targets.count) | 1))) {
  const std::int64_t rows = problem.targets.count;
  const std::int64_t edges = problem.edges;
  cleared_ = workspace.add<int>(kTallyWords + rows);
  buckets_ = workspace.add<int>(rows * policy.capacity * entry_words(problem));
  spills_ = workspace.add<int>(round_up(edges, kEntryGroup) * entry_words(problem));
  starts_ = workspace.add<int>(rows);
  owners_ = workspace.add<int>((edges >> policy.span_bits) + 1);
  clear_ = {cleared_.bytes(), gpu};
  if (edges == 0) return;

  const ListKernels kernels = list_kernels();
  if (policy.sorts) {
    for (auto& buffer : sort_buffers_) buffer = workspace.add<unsigned>(edges);
    sort_scratch_ = workspace.add<std::byte>(gpu::sort_scratch_bytes(problem.edges, key_bits_));
    const gpu::LaunchShape each_edge{ceil_div(edges, kThreads), kThreads};
    make_keys_ = {kernels.make_keys, each_edge, gpu};
    list_sorted_ = {kernels.list_sorted, each_edge, gpu};
  } else {
    ranks_ = workspace.add<int>(edges);
    const std::int64_t blocks = ceil_div(edges, kBucketThreads * kBucketEdgesPerThread);
    fill_buckets_ = {kernels.fill_buckets, {blocks, kBucketThreads}, gpu};
    reserve_spills_ = {kernels.reserve_spills, striding_shape(rows, gpu), gpu};
    fill_spills_ = {kernels.fill_spills, striding_shape(edges, gpu), gpu};
  }
}

Lists Listing::operator()(const Pointers& pointers, const Context& context) const {
  int* cleared = cleared_.in(context.workspace);
  const ListParams params{.problem = problem_,
                          .pointers = pointers,
                          .bad_index_flag = gpu::fault_flag(context, kBadIndex),
                          .element_bytes = static_cast<int>(problem_.element_bytes()),
                          .lists = {.tally = reinterpret_cast<Tally*>(cleared),
                                    .counts = cleared + kTallyWords,
                                    .buckets = buckets_.in(context.workspace),
                                    .capacity = policy_.capacity,
                                    .spills = spills_.in(context.workspace),
                                    .starts = starts_.in(context.workspace),
                                    .span_bits = policy_.span_bits,
                                    .owners = owners_.in(context.workspace)}};
  clear_(cleared, context.stream);
  if (problem_.edges > 0) policy_.sorts ? sort(params, context) : bucket(params, context);
  return params.lists;
}

void Listing::bucket(ListParams params, const Context& context) const {
  params.ranks = ranks_.in(context.workspace);
  params.merges_counts = policy_.merges_counts;
  fill_buckets_(params, context.stream);
  reserve_spills_(params, context.stream);
  fill_spills_(params, context.stream);
}

void Listing::sort(ListParams params, const Context& context) const {
  const auto buffer = [&](int which) { return sort_buffers_[which].in(context.workspace); };
  const gpu::SortBuffers buffers{{buffer(0), buffer(1)}, {buffer(2), buffer(3)}};
  params.keys = buffers.keys[0];
  params.numbers = buffers.numbers[0];
  make_keys_(params, context.stream);
  const int sorted =
      gpu::sort_by_key(buffers, problem_.edges, key_bits_,
                       {sort_scratch_.in(context.workspace), sort_scratch_.count}, context.stream);
  params.keys = buffers.keys[sorted];
  params.numbers = buffers.numbers[sorted];
  list_sorted_(params, context.stream);
}

}  // namespace gather_scatter_op
