#include <opwright/sdk/cuda/launch.cuh>

#include "cuda/index.cuh"
#include "cuda/params.hpp"

namespace scatter_elements_op {
namespace {

// A block's rows of indices, while it finds out which have a single value.
struct Rows {
  const uint4* vectors[kThreads];
  // Eight bytes of the first index, repeated if it is narrower.
  uint2 patterns[kThreads];
  bool is_mixed[kThreads];
};

__device__ bool matches(const uint4& vector, const uint2& pattern) {
  return vector.x == pattern.x && vector.y == pattern.y && vector.z == pattern.x &&
         vector.w == pattern.y;
}

__device__ void find_mixed_rows(const BucketParams& params, int count, Rows& rows) {
  constexpr int kInFlight = 4;
  const int vectors = count * params.row_vectors.value();
  for (int first = threadIdx.x; first < vectors; first += kInFlight * kThreads) {
    uint4 loaded[kInFlight];
    int row_of[kInFlight];
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      const auto [row, vector] = params.row_vectors.divide(min(first + k * kThreads, vectors - 1));
      row_of[k] = row;
      loaded[k] = __ldcs(rows.vectors[row] + vector);
    }
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      if (!matches(loaded[k], rows.patterns[row_of[k]])) rows.is_mixed[row_of[k]] = true;
    }
  }
}

__device__ bool add_to_bucket(const Buckets& buckets, std::int64_t bucket, int row) {
  // Looking first spares a hot bucket most of its atomics.
  const auto capacity = static_cast<unsigned>(buckets.capacity);
  if (*static_cast<volatile unsigned*>(buckets.counts + bucket) >= capacity) return false;
  const unsigned slot = atomicAdd(buckets.counts + bucket, 1);
  if (slot < capacity) buckets.rows[bucket * capacity + slot] = row;
  return slot < capacity;
}

__global__ void __launch_bounds__(kThreads)
    bucket_rows(const __grid_constant__ BucketParams params) {
  __shared__ Rows rows;
  const Layout& layout = params.layout;
  const int first_row = blockIdx.x * params.rows_per_block;
  const int count =
      min(params.rows_per_block, static_cast<int>(layout.outer * layout.positions) - first_row);
  const bool has_row = threadIdx.x < count;
  const int row = first_row + threadIdx.x;
  const auto [outer, position] = params.positions.divide(row);
  const char* indices =
      static_cast<const char*>(params.pointers.indices) +
      layout.index_bytes * (outer * layout.outer_stride + position * layout.position_stride);
  gpu::await_previous_kernel();

  const std::int64_t index = has_row ? load_index(indices, layout.index_bytes) : 0;
  bool is_single = has_row;
  if (layout.inner_stride != 0) {
    if (has_row) {
      const uint4 head = *reinterpret_cast<const uint4*>(indices);
      const uint2 pattern{head.x, layout.index_bytes == 8 ? head.y : head.x};
      is_single = matches(head, pattern);
      rows.vectors[threadIdx.x] = reinterpret_cast<const uint4*>(indices);
      rows.patterns[threadIdx.x] = pattern;
      rows.is_mixed[threadIdx.x] = false;
    }
    // Independent indices show in the first vector of nearly every row, and are read no further.
    if (2 * __syncthreads_count(is_single) >= count) {
      find_mixed_rows(params, count, rows);
      __syncthreads();
      is_single = has_row && !rows.is_mixed[threadIdx.x];
    } else {
      is_single = false;
    }
  }

  const Place place(index, layout.targets);
  const bool is_listed = is_single && place.exists &&
                         add_to_bucket(params.buckets, outer * layout.targets + place.target, row);
  if (has_row) params.buckets.is_left_over[row] = !is_listed;
  const bool is_any_left_over = __syncthreads_or(has_row && !is_listed);
  const bool is_any_mixed = __syncthreads_or(has_row && !is_single);
  if (is_any_left_over && threadIdx.x == 0) {
    const unsigned left_over = is_any_mixed ? kOfAnyCells : kOfAFullBucket;
    if (*static_cast<volatile unsigned*>(params.buckets.left_over) < left_over) {
      atomicMax(params.buckets.left_over, left_over);
    }
  }
}

}  // namespace

gpu::KernelFunction<BucketParams> bucket_kernel() { return bucket_rows; }

}  // namespace scatter_elements_op
