#include <algorithm>
#include <bit>

#include "core/fail.hpp"
#include "opwright/sdk/cuda/check.hpp"
#include "opwright/sdk/portable/grid.hpp"

namespace opwright::portable {
namespace {

using gpu::kWarpSize;

constexpr std::int64_t kStripElements = kWarpSize * kScalarLanes;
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

Packing packing_of(const Rows& rows, std::span<const Operand> operands, bool reduces) {
  const Operand& output = operands.front();
  const auto are_all = [&](auto suits) {
    return suits(output) && std::ranges::all_of(operands.subspan(1), [&](const Operand& input) {
             return suits(input) || is_broadcast(rows, input);
           });
  };
  // A reduction's kernel spends no registers on a vector that is partly outside its row.
  const bool has_whole_vectors = !reduces || rows.length % vector_lanes(output.dtype) == 0;
  if (has_whole_vectors && are_all([&](const Operand& each) { return is_aligned(rows, each); }))
    return Packing::vectors;
  if (!are_all([](const Operand& each) { return each.step == 1; })) return Packing::scattered;
  if (has_whole_vectors && is_aligned(rows, output) && size_of(output.dtype) == 2)
    return Packing::shifted;
  if (rows.length > kStripElements / 2) return Packing::strips;
  return Packing::scattered;
}

}  // namespace

Grid grid_of(const Rows& rows, std::span<const Operand> operands, bool reduces,
             const gpu::Properties& gpu) {
  if (rows.count == 0) return {};
  if (reduces && rows.length > kLongestReduction)
    refuse("a GPU reduces at most {} elements along an axis, and not {}", kLongestReduction,
           rows.length);
  const Operand& output = operands.front();
  Grid grid{.packing = packing_of(rows, operands, reduces),
            .is_across_rows = reduces && output.step != 1 && rows.count >= kWarpSize / 4,
            .rank = rows.rank,
            .length = rows.length,
            .row_count = rows.count};
  for (int axis = 0; rows.rank > 1 && axis < rows.rank; ++axis)
    grid.extents[axis] = gpu::Divisor64(rows.shape[axis]);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const bool has_vectors = is_aligned(rows, operands[i]);
    const bool is_packed = grid.packing == Packing::vectors ? has_vectors : operands[i].step == 1;
    if (has_vectors) grid.aligned |= 1U << i;
    if (is_packed && operands[i].dtype == output.dtype) grid.packed |= 1U << i;
  }

  std::int64_t packs = ceil_div(
      rows.length, grid.packing <= Packing::shifted ? vector_lanes(output.dtype) : kScalarLanes);
  // A call that cannot fill the GPU is quickest with a thread for each pack.
  const std::int64_t resident = std::int64_t{gpu.multiprocessors} * gpu.threads_per_multiprocessor;
  if (packs * rows.count > resident / 2 || (reduces && packs > kMostRowThreads))
    packs = ceil_div(packs, held_packs(grid.packing, reduces));
  if (grid.packing == Packing::strips) packs = round_up(packs, kWarpSize);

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
