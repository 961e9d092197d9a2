// The kernels that list the edges by target.
#include <cooperative_groups.h>
#include <cooperative_groups/scan.h>
#include <cuda/atomic>

#include <opwright/sdk/cuda/launch.cuh>

#include "cuda/params.hpp"

namespace gather_scatter_op {
namespace {

namespace cg = cooperative_groups;

constexpr int kSlots = 2 * kBucketThreads * kBucketEdgesPerThread;
constexpr int kNone = -1;

// Either is negative if its index is out of range.
struct Edge {
  __device__ bool exists() const { return (source | target) >= 0; }

  int source;
  int target;
};

__device__ Edge load_edge(const ListParams& params, std::int64_t number) {
  const auto load = [&](const void* indices) -> std::int64_t {
    if (params.problem.has_wide_indices) return static_cast<const std::int64_t*>(indices)[number];
    return static_cast<const std::int32_t*>(indices)[number];
  };
  const std::int64_t source = load(params.pointers.sources);
  const std::int64_t target = load(params.pointers.targets);
  return {params.problem.sources.find(source), params.problem.targets.find(target)};
}

// The second word of an edge's entry.
__device__ int load_tag(const ListParams& params, int number) {
  if (params.problem.heads != 1) return number;
  if (params.element_bytes == 4) return static_cast<const int*>(params.pointers.weights)[number];
  return static_cast<const std::uint16_t*>(params.pointers.weights)[number];
}

__device__ void write_entry(const ListParams& params, int* entries, std::int64_t at, int source,
                            int tag) {
  if (entry_words(params.problem) == 1) {
    entries[at] = source;
  } else {
    reinterpret_cast<int2*>(entries)[at] = {source, tag};
  }
}

__device__ void write_spill(const ListParams& params, int at, Edge edge, int number) {
  const Lists& lists = params.lists;
  write_entry(params, lists.spills, at, edge.source, load_tag(params, number));
  const int span = at >> lists.span_bits;
  if (span << lists.span_bits == at) lists.owners[span] = edge.target;
}

// L2 takes the atomics on one line in turn, so a hub's would queue. A block therefore counts its
// own edges in a table, and adds each total once. A target whose slot is taken goes by itself.
class BlockCounts {
 public:
  __device__ void clear() {
    for (int slot = threadIdx.x; slot < kSlots; slot += kBucketThreads) {
      targets_[slot] = kNone;
      counts_[slot] = 0;
    }
  }

  // The rank of an edge within the block, or kNone if its target has no slot.
  __device__ int join(int target) {
    const int holder = atomicCAS(&targets_[slot_of(target)], kNone, target);
    return holder == kNone || holder == target ? atomicAdd(&count(target), 1) : kNone;
  }

  __device__ int& count(int target) { return counts_[slot_of(target)]; }

 private:
  __device__ static unsigned slot_of(int target) { return static_cast<unsigned>(target) % kSlots; }

  int targets_[kSlots];
  int counts_[kSlots];
};

// Gives each of a thread's edges that exists its own rank among those of its target.
__device__ void take_ranks(const ListParams& params, BlockCounts& block,
                           const Edge (&edges)[kBucketEdgesPerThread],
                           int (&ranks)[kBucketEdgesPerThread]) {
  int in_block[kBucketEdgesPerThread];
#pragma unroll
  for (int k = 0; k < kBucketEdgesPerThread; ++k)
    in_block[k] = params.merges_counts && edges[k].exists() ? block.join(edges[k].target) : kNone;
  __syncthreads();

  // The block's first edge of a target asks for all of them.
#pragma unroll
  for (int k = 0; k < kBucketEdgesPerThread; ++k) {
    ranks[k] = kNone;
    if (!edges[k].exists() || in_block[k] > 0) continue;
    const int count = in_block[k] == 0 ? block.count(edges[k].target) : 1;
    ranks[k] = atomicAdd(params.lists.counts + edges[k].target, count);
  }
#pragma unroll
  for (int k = 0; k < kBucketEdgesPerThread; ++k) {
    if (in_block[k] == 0) block.count(edges[k].target) = ranks[k];
  }
  __syncthreads();

#pragma unroll
  for (int k = 0; k < kBucketEdgesPerThread; ++k) {
    if (in_block[k] > 0) ranks[k] = block.count(edges[k].target) + in_block[k];
  }
}

__global__ void __launch_bounds__(kBucketThreads)
    fill_buckets(const __grid_constant__ ListParams params) {
  __shared__ BlockCounts block;
  const Lists& lists = params.lists;
  const int first = blockIdx.x * kBucketThreads * kBucketEdgesPerThread + threadIdx.x;
  if (params.merges_counts) block.clear();
  __syncthreads();
  gpu::await_previous_kernel();

  // Past the end a thread reads the last edge again, so that no load waits behind a branch.
  Edge edges[kBucketEdgesPerThread];
  int tags[kBucketEdgesPerThread];
#pragma unroll
  for (int k = 0; k < kBucketEdgesPerThread; ++k) {
    const int number = min(first + k * kBucketThreads, params.problem.edges - 1);
    edges[k] = load_edge(params, number);
    tags[k] = load_tag(params, number);
  }
#pragma unroll
  for (int k = 0; k < kBucketEdgesPerThread; ++k) {
    if (!edges[k].exists()) gpu::report_fault(params.bad_index_flag);
    if (first + k * kBucketThreads >= params.problem.edges) edges[k].target = kNone;
  }

  int ranks[kBucketEdgesPerThread];
  take_ranks(params, block, edges, ranks);
  bool is_full = false;
#pragma unroll
  for (int k = 0; k < kBucketEdgesPerThread; ++k) {
    const int number = first + k * kBucketThreads;
    if (number < params.problem.edges) params.ranks[number] = ranks[k];
    if (ranks[k] >= lists.capacity) {
      is_full = true;
    } else if (ranks[k] != kNone) {
      const std::int64_t at = std::int64_t{edges[k].target} * lists.capacity + ranks[k];
      write_entry(params, lists.buckets, at, edges[k].source, tags[k]);
    }
  }
  if (__syncthreads_or(is_full) && threadIdx.x == 0) lists.tally->has_full_bucket = 1;
}

// The runs may lie in any order, so no scan over all the targets is needed.
__global__ void __launch_bounds__(kThreads)
    reserve_spills(const __grid_constant__ ListParams params) {
  const Lists& lists = params.lists;
  gpu::await_previous_kernel();
  if (lists.tally->has_full_bucket == 0) return;

  const cuda::atomic_ref<int, cuda::thread_scope_device> spills(lists.tally->spills);
  for (std::int64_t target = gpu::grid_thread(); target < params.problem.targets.count;
       target += gpu::grid_threads()) {
    const int excess = lists.counts[target] - lists.capacity;
    if (excess > 0)
      lists.starts[target] = cg::exclusive_scan_update(cg::coalesced_threads(), spills, excess);
  }
}

__global__ void __launch_bounds__(kThreads) fill_spills(const __grid_constant__ ListParams params) {
  const Lists& lists = params.lists;
  gpu::await_previous_kernel();
  if (lists.tally->has_full_bucket == 0) return;

  for (std::int64_t number = gpu::grid_thread(); number < params.problem.edges;
       number += gpu::grid_threads()) {
    const int excess = params.ranks[number] - lists.capacity;
    if (excess < 0) continue;
    const Edge edge = load_edge(params, number);
    write_spill(params, lists.starts[edge.target] + excess, edge, static_cast<int>(number));
  }
}

__global__ void __launch_bounds__(kThreads) make_keys(const __grid_constant__ ListParams params) {
  const std::int64_t number = gpu::grid_thread();
  gpu::await_previous_kernel();
  if (number >= params.problem.edges) return;

  const Edge edge = load_edge(params, number);
  if (!edge.exists()) gpu::report_fault(params.bad_index_flag);
  params.keys[number] = edge.exists() ? edge.target : params.problem.targets.count;
  params.numbers[number] = static_cast<unsigned>(number);
}

__global__ void __launch_bounds__(kThreads) list_sorted(const __grid_constant__ ListParams params) {
  const Lists& lists = params.lists;
  const auto at = static_cast<int>(gpu::grid_thread());
  const int skipped = params.problem.targets.count;
  const auto key = [&](int place) {
    return place >= 0 && place < params.problem.edges ? static_cast<int>(params.keys[place])
                                                      : skipped;
  };
  gpu::await_previous_kernel();
  const int target = key(at);
  if (target == skipped) return;

  const auto number = static_cast<int>(params.numbers[at]);
  const int previous = key(at - 1);
  const int next = key(at + 1);
  write_spill(params, at, {load_edge(params, number).source, target}, number);
  // A count is the end of its run less the start.
  if (previous != target) {
    lists.starts[target] = at;
    atomicAdd(lists.counts + target, -at);
  }
  if (next != target) atomicAdd(lists.counts + target, at + 1);
  if (next == skipped) lists.tally->spills = at + 1;
}

}  // namespace

ListKernels list_kernels() {
  return {fill_buckets, reserve_spills, fill_spills, make_keys, list_sorted};
}

}  // namespace gather_scatter_op
