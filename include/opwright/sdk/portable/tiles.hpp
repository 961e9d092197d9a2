// How the CPU's threads divide a portable kernel's work.
#pragma once

#include <cstdint>
#include <span>

#include "opwright/context.hpp"
#include "opwright/sdk/portable/rows.hpp"

namespace opwright::portable {

/// Neighbours along the rows' first axis, or a part of each.
struct Tile {
  std::int64_t first_row;
  std::int64_t rows;
  std::int64_t first_element;
  std::int64_t length;
  /// A vector holds one element of each of several rows, since the rows are short or not dense.
  bool is_across_rows;
  /// The output is too large for the caches.
  bool streams;
};

inline constexpr int kMostBatchLines = 8;

/// Short rows go through each stage in a batch, which hides the latency of each one's reduction.
inline int batch_lines(const Tile& tile) {
  return !tile.is_across_rows && tile.length <= 512 ? kMostBatchLines : 1;
}

using TileTask = void (*)(const void* kernel, const Tile& tile);

void run_tiles(const Context& context, const Rows& rows, const Operand& output, bool reduces,
               TileTask task, const void* kernel);

/// Of the tile's first element.
std::int64_t offset_of(const Tile& tile, const Rows& rows, const Operand& operand);

}  // namespace opwright::portable
