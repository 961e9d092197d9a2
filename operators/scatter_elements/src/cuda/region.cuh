// Walking one region of the updates.
#pragma once

#include <opwright/sdk/cuda/launch.cuh>

#include "cuda/batch.cuh"
#include "cuda/index.cuh"
#include "cuda/params.hpp"

namespace scatter_elements_op {

/// A region, and this thread's place in it.
struct Region {
  __device__ Region(const Regions& regions, std::int64_t number) {
    const auto [column_set, column_block] = regions.column_blocks.divide(number);
    const auto [target_set, target_range] = regions.target_ranges.divide(column_set);
    const auto [outer_block, position_range] = regions.position_ranges.divide(target_set);
    const auto [row, column_lane] = regions.columns.divide(threadIdx.x);
    const auto [outer_lane, position_lane] = regions.position_lanes.divide(row);
    first_outer = outer_block * regions.outers;
    first_position = position_range * regions.positions;
    first_target = target_range * regions.targets;
    column = column_block * regions.columns.value() + column_lane;
    lane = {outer_lane, position_lane, column_lane, row};
  }

  std::int64_t first_outer;
  std::int64_t first_position;
  std::int64_t first_target;
  std::int64_t column;
  struct {
    int outer;
    int position;
    int column;
    int row;
  } lane;
};

/// The targets [first, first + count) that a thread keeps, and the cells that they have.
template <typename Int>
struct Window {
  Int first;
  Int count;
  Int first_cell;
  Int cell_stride;
};

/// One thread's updates in a region, read a batch at a time. Int holds a target or a cell's number.
/// kReadsOnce keeps them from pushing global cells out of L2.
template <typename R, typename Int, bool kReadsOnce>
class UpdateReader {
  using T = typename R::Element;
  using Value = gpu::Vector<T, 1>;
  static constexpr int kBatch = Batch<R, Int>::kSize;

 public:
  __device__ UpdateReader(const Operands& pointers, const Layout& layout, const Regions& regions,
                          const Region& region)
      : pointers_(pointers), layout_(layout), regions_(regions) {
    const std::int64_t outer = region.first_outer + region.lane.outer;
    const std::int64_t position = region.first_position + region.lane.position;
    const auto positions = static_cast<int>(
        min(std::int64_t{regions.positions}, layout.positions - region.first_position));
    const bool is_active =
        region.lane.outer < regions.outers && outer < layout.outer && region.column < layout.inner;
    const int reach = is_active ? positions - region.lane.position : 0;
    left_ = regions.position_lanes.divide(reach + step() - 1).quotient;
    row_ = outer * layout.positions + position;
    update_ = static_cast<const T*>(pointers.updates) + row_ * layout.inner + region.column;
    index_ = static_cast<const int*>(pointers.indices) +
             layout.index_bytes / 4 *
                 (outer * layout.outer_stride + position * layout.position_stride +
                  region.column * layout.inner_stride);
  }

  /// Starts loading the next batch, leaving out rows that `is_wanted`, unless null, marks 0.
  __device__ void load(const std::uint8_t* is_wanted) {
    loaded_ = (1U << min(left_, kBatch)) - 1;
    if (is_wanted) {
#pragma unroll
      for (int k = 0; k < kBatch; ++k) {
        if (k < left_ && !is_wanted[row_ + k * step()]) loaded_ &= ~(1U << k);
      }
    }
    // Nothing here may use what it loads, not even to extend a sign: that would wait for it.
    const auto load_with = [&](auto load_index) {
#pragma unroll
      for (int k = 0; k < kBatch; ++k) {
        if (loaded_ >> k & 1) {
          load_index(indices_[k]);
          values_[k] = read<Value>(update_);
        }
        index_ = gpu::advanced(index_, regions_.index_step_words);
        update_ = gpu::advanced(update_, regions_.update_step);
      }
    };
    if (layout_.index_bytes == 8) {
      load_with([&](Words& index) { index = read<Words>(index_); });
    } else {
      load_with([&](Words& index) { index.words[0] = read<gpu::Vector<int, 1>>(index_).words[0]; });
    }
    left_ = max(left_ - kBatch, 0);
    row_ += kBatch * step();
  }

  /// After load(), calls `use(batch)` for the updates in the window. Whole warps call it.
  template <typename Use>
  __device__ void drain(const std::uint8_t* is_wanted, const Window<Int>& window, Use use) {
    unsigned bad = 0;
    while (true) {
      Batch<R, Int> batch{.columns = regions_.columns.value()};
#pragma unroll
      for (int k = 0; k < kBatch; ++k) {
        const Place<Int> place(index(k), static_cast<Int>(layout_.targets));
        const Bits<Int> offset = Bits<Int>(place.target) - window.first;
        const bool is_kept = (loaded_ >> k & 1) && place.exists && offset < window.count;
        batch.cells[k] =
            is_kept ? window.first_cell + Int(offset) * window.cell_stride : batch.kNoCell;
        batch.values[k] = lift_update<R>(values_[k].element(0), row_ - (kBatch - k) * step());
        if (!place.exists) bad |= loaded_ & 1U << k;
      }
      use(batch);
      if (__all_sync(gpu::kAllLanes, left_ == 0)) break;
      load(is_wanted);
    }
    if (bad != 0) gpu::report_fault(pointers_.bad_index_flag);
  }

 private:
  using Words = gpu::Vector<int, 2>;

  template <typename Vector, typename Element>
  __device__ static Vector read(const Element* from) {
    return kReadsOnce ? Vector::load_once(from) : Vector::load(from);
  }

  __device__ int step() const { return regions_.position_lanes.value(); }

  __device__ std::int64_t index(int k) const {
    const int low = indices_[k][0];
    const int high = gpu::select(layout_.index_bytes == 8, indices_[k][1], low >> 31);
    return gpu::bit_cast<std::int64_t>(int2{low, high});
  }

  const Operands& pointers_;
  const Layout& layout_;
  const Regions& regions_;
  const int* index_;
  const T* update_;
  std::int64_t row_;
  int left_;
  unsigned loaded_;
  Words indices_[kBatch] = {};
  Value values_[kBatch] = {};
};

}  // namespace scatter_elements_op
