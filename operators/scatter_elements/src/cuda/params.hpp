// The parameters of ScatterElements' kernels. reducer.cuh says what a cell is.
#pragma once

#include <cstdint>

#include <opwright/sdk/cuda/divisor.hpp>
#include <opwright/sdk/cuda/launch.hpp>

#include "problem.hpp"

namespace scatter_elements_op {

inline constexpr int kThreads = 256;
/// Of spread() on one multiprocessor.
inline constexpr int kSpreadBlocks = 3;
inline constexpr int kMaxTileThreads = 1024;

/// A Problem in which update (o, p, i) goes to the output's element (o, index, i).
struct Layout {
  constexpr std::int64_t data_count() const { return data_outer * targets * data_inner; }
  constexpr std::int64_t update_count() const { return outer * positions * inner; }

  std::int64_t data_outer;
  std::int64_t targets;
  std::int64_t data_inner;
  std::int64_t outer;
  std::int64_t positions;
  std::int64_t inner;
  /// Of the indices.
  std::int64_t outer_stride;
  std::int64_t position_stride;
  std::int64_t inner_stride;
  int index_bytes;
};

struct Operands {
  const void* data;
  const void* indices;
  const void* updates;
  void* output;
  /// One for each element of the output; the output itself where a cell is just an element.
  void* cells;
  gpu::FaultFlag bad_index_flag;
};

/// From data to cells, or from cells to the output.
struct ConvertParams {
  const void* from;
  void* to;
  std::int64_t count;
};

/// How the updates are cut into regions, and a block's threads laid over one. A thread keeps to
/// one outer and one column.
struct Regions {
  int outers;
  int positions;
  int targets;
  gpu::Divisor32 columns;
  gpu::Divisor32 position_lanes;
  /// From one of a thread's updates to its next, and likewise in 32-bit words of the indices.
  std::int64_t update_step;
  std::int64_t index_step_words;

  std::int64_t count;
  gpu::Divisor64 column_blocks;
  gpu::Divisor64 target_ranges;
  gpu::Divisor64 position_ranges;
};

/// Where few elements are updated, only their cells are made and finished.
enum class Pass : std::uint8_t { lift, apply, finish };

struct SpreadParams {
  Operands pointers;
  Layout layout;
  Regions regions;
  Pass pass;
  bool is_in_order;
  /// Unless null: which rows (o, p) to take, and their LeftOver.
  const std::uint8_t* is_left_over;
  const unsigned* left_over;
};

struct TileParams {
  Operands pointers;
  Layout layout;
  Regions regions;
};

/// Which cells a row of updates that is in no bucket can reach.
enum LeftOver : unsigned { kNoRow, kOfAFullBucket, kOfAnyCells };

/// For each row (o, target) of the output, the rows (o, p) of the updates that go there whole.
struct Buckets {
  unsigned* counts;
  int* rows;
  int capacity;
  /// For the other rows, which have mixed targets, or a bad one, or found their bucket full.
  std::uint8_t* is_left_over;
  /// The highest LeftOver of any row.
  unsigned* left_over;
};

struct BucketParams {
  Operands pointers;
  Layout layout;
  Buckets buckets;
  gpu::Divisor32 positions;
  /// 16-byte vectors in a row of indices.
  gpu::Divisor32 row_vectors;
  int rows_per_block;
};

struct GatherParams {
  Operands pointers;
  Buckets buckets;
  /// 16-byte vectors in the output, and in one row of it.
  std::int64_t vectors;
  gpu::Divisor64 row_vectors;
};

/// A *unit* is what is sorted: a row of updates if the indices are expanded over it, else one.
struct Units {
  gpu::Divisor64 width;
  /// The units of this round, and the keys of this round. Any other key becomes `keys`.
  std::int64_t first_unit;
  int count;
  std::int64_t first_key;
  unsigned keys;
};

struct KeyParams {
  Operands pointers;
  Layout layout;
  Units units;
  gpu::Divisor64 units_per_row;
  gpu::Divisor64 positions;
  bool units_are_rows;
  unsigned* keys;
  unsigned* numbers;
};

/// One level of a reduction over sorted entries: units at first, and then the carries of the
/// level before.
struct FoldParams {
  static constexpr int kRun = 16;

  Operands pointers;
  Units units;
  /// Cells from one key to the next.
  std::int64_t key_stride;
  int entries;
  const unsigned* keys;
  const unsigned* numbers;  ///< Null after the first level.
  const void* values;
  unsigned* carried_keys;
  void* carried_values;
};

/// The kernels for one type and reduction.
struct Functions {
  int cell_bytes;
  bool cell_is_element;
  gpu::KernelFunction<ConvertParams> copy;
  gpu::KernelFunction<ConvertParams> lift;
  gpu::KernelFunction<ConvertParams> finish;
  gpu::KernelFunction<SpreadParams> spread;
  /// For more cells than 32 bits can number.
  gpu::KernelFunction<SpreadParams> spread_huge;
  gpu::KernelFunction<TileParams> tile;
  gpu::KernelFunction<GatherParams> gather;
  gpu::KernelFunction<GatherParams> finish_gather;
  /// Null where the order of the updates cannot show in the result.
  gpu::KernelFunction<FoldParams> fold;
};

/// For any reduction but `none`.
template <typename T>
Functions combining_functions(Reduction reduction);

/// For `none`. With `ranks_updates` the last duplicate wins in any order, where the type allows.
Functions overwriting_functions(std::size_t element_bytes, bool ranks_updates);

gpu::KernelFunction<BucketParams> bucket_kernel();

}  // namespace scatter_elements_op
