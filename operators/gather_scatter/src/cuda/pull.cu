// The kernels that combine the messages of listed edges, with no atomics.
#include "cuda/totals.cuh"

namespace gather_scatter_op {
namespace {

// How many spans of 2 to the power `bits` start before `end`.
__device__ int spans_before(int end, int bits) {
  return static_cast<int>((end + (std::int64_t{1} << bits) - 1) >> bits);
}

// Level 0 is the spills, and each later one the carries that the level before it gives.
template <typename Totals>
__device__ void add_level(const PullParams& params, Totals& totals, int level, int first, int end) {
  if (level == 0) {
    totals.add_messages(params.lists.spills, first, end);
  } else {
    totals.add_carries(params.carries.of_level[level - 1], first, end);
  }
}

// Only the GPU knows how many spans there are, so a grid of fixed size strides over them.
template <typename T, int N>
__global__ void __launch_bounds__(kThreads) fold(const __grid_constant__ PullParams params) {
  const Lists& lists = params.lists;
  const Slices& slices = params.slices;
  const int level_bits = params.level * lists.span_bits;
  gpu::await_previous_kernel();

  const int spans = spans_before(lists.tally->spills, level_bits + lists.span_bits);
  const std::int64_t items = std::int64_t{slices.count} * spans * slices.vectors.value();
  for (std::int64_t item = gpu::grid_thread(); item < items; item += gpu::grid_threads()) {
    const auto [part, vector] = slices.vectors.divide(item);
    const auto span = static_cast<int>(part % spans);
    const std::int64_t column = (part / spans * slices.vectors.value() + vector) * N;
    if (column >= params.problem.width) continue;

    const int owner = lists.owners[span << level_bits];
    const int run_end = lists.starts[owner] + (lists.counts[owner] - lists.capacity);
    const int first = span << lists.span_bits;
    const int length = min(spans_before(run_end, level_bits) - first, 1 << lists.span_bits);
    Totals<T, N, 8> totals(params, static_cast<int>(column));
    add_level(params, totals, params.level, first, first + length);
    totals.store_carry(params.carries.of_level[params.level], span);
  }
}

// At each level, a row takes its entries up to the first span that it owns. The next has the rest.
template <typename Totals>
__device__ void add_spills(const PullParams& params, Totals& totals, int first, int end) {
  const int bits = params.lists.span_bits;
#pragma unroll 1
  for (int level = 0; level <= params.carries.levels && first < end; ++level) {
    const int next_span = spans_before(first, bits);
    const bool is_last = level == params.carries.levels;
    add_level(params, totals, level, first, is_last ? end : min(end, next_span << bits));
    first = next_span;
    end = spans_before(end, bits);
  }
}

template <typename T, int N, int kInFlight, Form kForm>
__global__ void __launch_bounds__(kThreads) pull(const __grid_constant__ PullParams params) {
  const Problem& problem = params.problem;
  const Lists& lists = params.lists;
  const auto [slice, block] = params.blocks_per_slice.divide(static_cast<int>(blockIdx.x));
  const auto [wide_row, vector] =
      params.slices.vectors.divide(std::int64_t{block} * blockDim.x + threadIdx.x);
  const std::int64_t column = (slice * params.slices.vectors.value() + vector) * N;
  gpu::await_previous_kernel();
  if (wide_row >= problem.targets.count || column >= problem.width) return;

  const auto row = static_cast<int>(wide_row);
  const int* bucket = lists.buckets + wide_row * lists.capacity * entry_words(problem);
  // Its first entries can be on their way while the count is.
  if (lists.capacity > 0) gpu::prefetch(bucket);
  const int count = lists.counts[row];
  Totals<T, N, kInFlight, kForm> totals(params, static_cast<int>(column));
  if (problem.includes_self || count == 0) totals.start_from_data(row);
  totals.add_messages(bucket, 0, min(count, lists.capacity));
  if (count > lists.capacity) {
    const int first = lists.starts[row];
    add_spills(params, totals, first, first + (count - lists.capacity));
  }
  if (problem.reduction == Reduction::mean && count > 0)
    totals.divide(count + (problem.includes_self ? 1 : 0));
  totals.store_output(row);
}

template <typename T, int N, int kInFlight>
gpu::KernelFunction<PullParams> pull_for(const Problem& problem) {
  const bool sums = problem.reduction == Reduction::add || problem.reduction == Reduction::mean;
  if (!sums || problem.heads > 1) return pull<T, N, kInFlight, Form::any>;
  return problem.heads == 0 ? pull<T, N, kInFlight, Form::sum>
                            : pull<T, N, kInFlight, Form::sum_with_one_head>;
}

}  // namespace

PullKernels pull_kernels(const Problem& problem, bool has_vectors, int in_flight) {
  return dispatch_float(problem.dtype, [&]<typename T>(std::type_identity<T>) -> PullKernels {
    constexpr int kLanes = gpu::kVectorSize<T>;
    if (!has_vectors) return {fold<T, 1>, pull<T, 1, 8, Form::any>};
    return {fold<T, kLanes>,
            in_flight == 8 ? pull_for<T, kLanes, 8>(problem) : pull_for<T, kLanes, 4>(problem)};
  });
}

}  // namespace gather_scatter_op
