#include "opwright/sdk/cpu/policy.hpp"
#include "opwright/sdk/math.hpp"
#include "opwright/sdk/portable/tiles.hpp"

namespace opwright::portable {
namespace {

constexpr std::int64_t kTileElements = 8192;
// A multiple of every instruction set's lanes, and of a cache line of any type.
constexpr std::int64_t kLaneGroup = 64;
// A function's cost is not known. One with a sine in it takes as long as moving this many bytes.
constexpr std::int64_t kBytesPerElement = 16;

bool is_better_across_rows(const Rows& rows, const Operand& output) {
  if (output.step != 1 && output.strides[0] == 1 && rows.shape[0] >= kLaneGroup / 8) return true;
  return rows.length < kLaneGroup / 4 && rows.shape[0] > rows.length;
}

}  // namespace

void run_tiles(const Context& context, const Rows& rows, const Operand& output, bool reduces,
               TileTask task, const void* kernel) {
  if (rows.count == 0) return;
  ThreadPool& pool = cpu::pool_of(context);
  const Target target{.threads = pool.size()};
  const std::int64_t elements = rows.count * rows.length;
  const int workers = cpu::worker_count(target, elements * kBytesPerElement);
  const auto output_bytes = elements * static_cast<std::int64_t>(size_of(output.dtype));
  const bool streams = cpu::stores_for(target, workers, output_bytes) == cpu::Stores::streamed;
  const bool is_across_rows = is_better_across_rows(rows, output);

  const std::int64_t length = reduces ? rows.length : std::min(rows.length, kTileElements);
  const std::int64_t height =
      round_up(ceil_div(kTileElements, length), is_across_rows ? kLaneGroup : 1);
  const std::int64_t tiles_along = ceil_div(rows.length, length);
  const std::int64_t tiles_down = ceil_div(rows.shape[0], height);
  const std::int64_t tiles = tiles_along * tiles_down * (rows.count / rows.shape[0]);
  cpu::share_out(pool, workers, tiles, [&](std::int64_t tile, int /*worker*/) {
    const std::int64_t element = tile % tiles_along * length;
    const std::int64_t row = tile / tiles_along % tiles_down * height;
    task(kernel, {.first_row = tile / tiles_along / tiles_down * rows.shape[0] + row,
                  .rows = std::min(height, rows.shape[0] - row),
                  .first_element = element,
                  .length = std::min(length, rows.length - element),
                  .is_across_rows = is_across_rows,
                  .streams = streams});
  });
}

std::int64_t offset_of(const Tile& tile, const Rows& rows, const Operand& operand) {
  std::int64_t offset = tile.first_element * operand.step;
  std::int64_t row = tile.first_row;
  for (int axis = 0; axis < rows.rank; ++axis) {
    offset += row % rows.shape[axis] * operand.strides[axis];
    row /= rows.shape[axis];
  }
  return offset;
}

}  // namespace opwright::portable
