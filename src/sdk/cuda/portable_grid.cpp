#include <algorithm>
#include <bit>

#include "core/fail.hpp"
#include "opwright/sdk/cuda/check.hpp"
#include "opwright/sdk/portable/grid.hpp"

namespace opwright::portable {
namespace {

using gpu::kWarpSize;

// One block takes a whole row, and counts its elements in 32 bits.
constexpr std::int64_t kLongestReduction = 1 << 30;

std::int64_t vector_lanes(DType dtype) {
  return gpu::kVectorBytes / static_cast<std::int64_t>(size_of(dtype));
}

bool is_aligned(const Rows& rows, const Operand& operand) {
  const std::int64_t lanes = vector_lanes(operand.dtype);
  return operand.step == 1 && are_aligned(gpu::kVectorBytes, operand.data) &&
         std::all_of(operand.strides.begin(), operand.strides.begin() + rows.rank,
                     [&](std::int64_t stride) { return stride % lanes == 0; });
}

// L1 serves the reads of such an operand, however they are spread over the threads.
bool is_broadcast(const Rows& rows, const Operand& operand) {
  return operand.step == 0 || (rows.count > 1 && operand.strides[0] == 0);
}

std::int64_t power_of_two_from(std::int64_t value) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(value)));
}

}  // namespace

Grid grid_of(const Rows& rows, std::span<const Operand> operands, bool reduces,
             const gpu::Properties& gpu) {
  Grid grid{.length = rows.length, .row_count = rows.count, .rank = rows.rank, .has_vectors = true};
  if (rows.count == 0) return grid;
  for (int axis = 0; axis < rows.rank; ++axis)
    grid.extents[axis] = gpu::Divisor64(rows.shape[axis]);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (is_aligned(rows, operands[i])) {
      grid.aligned |= 1U << i;
      if (operands[i].dtype == operands.front().dtype) grid.packed |= 1U << i;
    } else if (i == 0 || !is_broadcast(rows, operands[i])) {
      grid.has_vectors = false;
    }
  }
  const Operand& output = operands.front();
  if (reduces && rows.length > kLongestReduction)
    refuse("a GPU reduces at most {} elements along an axis, and not {}", kLongestReduction,
           rows.length);
  if (reduces && rows.length % vector_lanes(output.dtype) != 0) grid.has_vectors = false;
  grid.is_across_rows = reduces && output.step != 1 && rows.count >= kWarpSize / 4;

  std::int64_t packs =
      ceil_div(rows.length, grid.has_vectors ? vector_lanes(output.dtype) : kScatteredLanes);
  // A call that cannot fill the GPU is quickest with a thread for each pack.
  const std::int64_t resident = std::int64_t{gpu.multiprocessors} * gpu.threads_per_multiprocessor;
  const bool is_large = packs * rows.count > resident / 2;
  if (is_large || (reduces && packs > kMostRowThreads))
    packs = ceil_div(packs, held_packs(grid.has_vectors, reduces));

  std::int64_t row_threads = packs;
  std::int64_t block = kMapThreads;
  if (grid.is_across_rows) {
    row_threads = std::min<std::int64_t>(packs, kMostRowThreads / kWarpSize);
    block = row_threads * kWarpSize;
  } else if (reduces && packs <= kWarpSize) {
    row_threads = power_of_two_from(packs);
  } else if (reduces) {
    const std::int64_t rounds = ceil_div(packs, kMostRowThreads);
    block = row_threads = round_up(ceil_div(packs, rounds), kWarpSize);
  } else if (packs > 8 * kWarpSize) {
    row_threads = round_up(packs, kWarpSize);  // Each of a warp's accesses then starts a sector.
  }
  grid.row_threads = gpu::Divisor64(row_threads);
  grid.row_shift = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(row_threads - 1)));
  grid.block_rows = static_cast<int>(block / row_threads);
  grid.shape = {.blocks = ceil_div(rows.count * row_threads, block),
                .threads = static_cast<int>(block)};
  return grid;
}

const gpu::Properties& current_gpu() {
  int device = 0;
  gpu::check(cudaGetDevice(&device), "find the current GPU");
  return gpu::properties(device);
}

}  // namespace opwright::portable
