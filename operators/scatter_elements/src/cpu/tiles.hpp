// The steps of a scatter over one tile of the output, in the best instruction set of this CPU.
#pragma once

#include <cstdint>
#include <optional>

#include <opwright/sdk/cpu/pieces.hpp>
#include <opwright/sdk/cpu/stores.hpp>

#include "cpu/geometry.hpp"

namespace scatter_elements_op {

using cpu::Range;

/// One run of a call.
struct Job {
  const Problem& problem;
  const Geometry& geometry;
  /// The output itself, if that already holds the data.
  const void* data;
  const void* indices;
  const void* updates;
  void* output;
  /// If no row of columns has two targets: the target of each, by slice, line and position.
  const std::int32_t* row_targets = nullptr;
};

/// Part of the output, and the positions whose updates it takes.
struct Tile {
  std::int64_t size() const { return lines.count * targets.count * columns.count; }

  std::int64_t slice;
  Range lines;
  Range targets;
  Range columns;
  Range positions;
};

inline std::int64_t data_origin(const Geometry& geometry, const Tile& tile) {
  return geometry.at(tile.slice, tile.lines.first, 0, tile.columns.first).data +
         tile.targets.first * geometry.target_stride;
}

/// Where a tile accumulates, by line, target and column. It spans fewer than 2^31 elements.
struct Totals {
  void* values;
  /// How many values each total holds; null except for a mean.
  std::int64_t* counts;
  std::int64_t line_stride;
  std::int64_t target_stride;
};

/// The type of a total.
inline DType total_dtype(const Problem& problem) {
  if (problem.reduction == Reduction::none) return problem.dtype;
  if (is_floating(problem.dtype)) return DType::float32;
  return problem.reduction == Reduction::mean ? DType::int64 : problem.dtype;
}

struct TileSteps {
  /// Writes the targets of some rows. False if one has several, or an index out of range.
  bool (*find_row_targets)(const Job& job, Range rows, std::int32_t* row_targets);
  /// Sets the totals to the data.
  void (*start)(const Job& job, const Tile& tile, const Totals& totals, cpu::Stores stores);
  /// Sets `count` adjacent totals to what leaves any value unchanged.
  void (*clear)(const Job& job, std::int64_t count, const Totals& totals);
  /// Combines the updates in order of position, given the job's row targets.
  void (*add_rows)(const Job& job, const Tile& tile, const Totals& totals);
  /// The same for any indices. Skips those out of range, and returns one of them.
  std::optional<std::int64_t> (*add_elements)(const Job& job, const Tile& tile,
                                              const Totals& totals);
  /// Combines `count` adjacent totals with those of later positions.
  void (*merge)(std::int64_t count, const Totals& totals, const Totals& later);
  /// Rounds the totals into the output.
  void (*finish)(const Job& job, const Tile& tile, const Totals& totals, cpu::Stores stores);
};

TileSteps tile_steps(const Problem& problem);

}  // namespace scatter_elements_op
