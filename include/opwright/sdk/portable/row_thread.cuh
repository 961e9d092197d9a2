// One GPU thread's part of a row: its loads, its stores, and the reductions between them.
#pragma once

#include <utility>

#include "opwright/sdk/cuda/unaligned.cuh"
#include "opwright/sdk/portable/elements.hpp"
#include "opwright/sdk/portable/row_reduction.cuh"

namespace opwright::portable {
inline namespace on_cuda {

/// `T` is the output's type, which scattered packs do not use.
template <Packing kPacking, typename T, bool kReduces, typename Indices>
class RowThread;

template <Packing kPacking, typename T, bool kReduces, std::size_t... kInput>
class RowThread<kPacking, T, kReduces, std::index_sequence<kInput...>> {
  static constexpr int kInputs = sizeof...(kInput);
  static constexpr bool kIsShifted = kPacking == Packing::shifted;
  static constexpr bool kHasVectors = kPacking == Packing::vectors || kIsShifted;
  static constexpr bool kIsScattered = kPacking == Packing::scattered;
  static constexpr int kLanes = kHasVectors ? gpu::kVectorSize<T> : kScalarLanes;
  static constexpr int kHeld = held_packs(kPacking, kReduces);
  using Values = Floats<kLanes>;
  using Index = std::conditional_t<kReduces, int, std::int64_t>;
  /// As it was loaded, since converting it would wait for it before the next is asked for.
  template <typename E>
  using Loaded = std::array<gpu::Vector<E, 1>, kLanes>;
  using Wide = std::conditional_t<kIsShifted, gpu::ShiftedVector<T>, gpu::Vector<T>>;
  using Held =
      std::conditional_t<kHasVectors, Wide, std::conditional_t<kIsScattered, Values, Loaded<T>>>;

 public:
  /// It reads no tensor, so it can run while the kernel before this one still does.
  __device__ RowThread(const Grid& grid, const std::array<Operand, kInputs + 1>& operands)
      : grid_(grid), operands_(operands), packed_(gpu::settled(grid.packed)) {
    const auto [row, place] = find_place();
    // A thread past the last row has no elements, but still takes part in reductions.
    first_ =
        gpu::settled(row < grid.row_count ? first_element(static_cast<Index>(place)) : length());
    find_rows(row);
  }

  template <typename Stages>
  __device__ void run(const Stages& stages) {
    hold(first_);
    run_stages(stages);
  }

 private:
  /// Its first element, and the distance from there to the end of the row. That is cut to 32 bits
  /// where it makes no difference.
  struct Pack {
    Index first;
    std::conditional_t<kIsScattered, Index, int> left;
  };

  /// This thread's row, and its place among that row's threads.
  __device__ gpu::Divisor64::Result find_place() const {
    if constexpr (!kReduces) return grid_.row_threads.divide(gpu::grid_thread());
    const std::int64_t first_row = std::int64_t{blockIdx.x} * grid_.block_rows;
    if (kIsScattered && grid_.is_across_rows)
      return {first_row + threadIdx.x % gpu::kWarpSize, threadIdx.x / gpu::kWarpSize};
    return {first_row + (threadIdx.x >> grid_.row_shift),
            threadIdx.x & ((1 << grid_.row_shift) - 1)};
  }

  __device__ static Index first_element(Index place) {
    if (kPacking != Packing::strips) return kHasVectors ? place * kLanes : place;
    const Index lane = place & (gpu::kWarpSize - 1);
    return (place - lane) * kLanes + lane;
  }

  __device__ void find_rows(std::int64_t row) {
    std::int64_t offsets[kInputs + 1] = {};
    const auto advance = [&](int axis, std::int64_t index) {
#pragma unroll
      for (int i = 0; i <= kInputs; ++i) offsets[i] += index * operands_[i].strides[axis];
    };
    if (grid_.rank == 1) {
      advance(0, row);
    } else {
#pragma unroll 1
      for (int axis = 0; axis < grid_.rank; ++axis) {
        const auto [rest, index] = grid_.extents[axis].divide(row);
        advance(axis, index);
        row = rest;
      }
    }
#pragma unroll
    for (int i = 0; i <= kInputs; ++i) {
      const int shift = operands_[i].dtype == DType::float32 ? 2 : 1;
      rows_[i] = gpu::settled(static_cast<char*>(operands_[i].data) + (offsets[i] << shift));
    }
  }

  __device__ Index length() const { return static_cast<Index>(grid_.length); }
  __device__ Index threads() const { return static_cast<Index>(grid_.row_threads.value()); }
  __device__ Index pack_gap() const { return threads() * kLanes; }

  __device__ auto lane_gap() const {
    if constexpr (kIsScattered) {
      return threads();
    } else {
      return kHasVectors ? 1 : gpu::kWarpSize;
    }
  }

  __device__ Pack pack_at(Index first) const {
    const Index left = length() - first;
    if constexpr (kIsScattered || kReduces) {
      return {first, left};
    } else {
      return {first, static_cast<int>(max(min(left, Index{kLanes * lane_gap()}), Index{0}))};
    }
  }

  /// With reductions, a vector that is used at all is whole.
  __device__ bool has_lane(Pack pack, int lane) const {
    return (kHasVectors && kReduces) || lane * lane_gap() < pack.left;
  }

  __device__ bool is_whole(Pack pack) const { return has_lane(pack, kLanes - 1); }

  __device__ bool is_aligned(int operand) const { return (grid_.aligned >> operand & 1) != 0; }

  __device__ bool is_packed(int operand, Pack pack) const {
    return (packed_ >> operand & 1) != 0 && (!kHasVectors || is_whole(pack));
  }

  __device__ T* row_of(int operand) const { return reinterpret_cast<T*>(rows_[operand]); }

  /// Calls `visit(lane, address)` for each lane. In a dense row, their distances are constants.
  template <bool kIsDense, typename E, typename Visit>
  __device__ void for_each_lane(E* row, std::int64_t step, Pack pack, Visit visit) const {
    E* address = row + pack.first * step;
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      visit(lane, address);
      address = kIsDense ? address + lane_gap() : gpu::advanced(address, step * lane_gap());
    }
  }

  template <bool kIsDense, typename E>
  __device__ Loaded<E> load_lanes(const E* row, std::int64_t step, Pack pack) const {
    Loaded<E> lanes;
    for_each_lane<kIsDense>(row, step, pack, [&](int lane, const E* from) {
      lanes[lane] = gpu::load_if(has_lane(pack, lane), from);
    });
    return lanes;
  }

  template <typename E>
  __device__ static Values widened(const Loaded<E>& lanes) {
    return Values::of([&](int lane) { return lanes[lane][0]; });
  }

  __device__ static Values widened(const gpu::Vector<T>& vector) {
    return Values::of([&](int lane) { return vector[lane]; });
  }

  __device__ Values unpacked(int i, const Held& held) const {
    if constexpr (kIsShifted) {
      return widened(held.assembled(row_of(i)));
    } else {
      return widened(held);
    }
  }

  __device__ Held load_packed(int i, Pack pack) const {
    if constexpr (kHasVectors) {
      return Held::load(row_of(i) + pack.first);
    } else {
      return load_lanes<true>(row_of(i), 1, pack);
    }
  }

  __device__ Values load_any(int i, Pack pack) const {
    const Operand& operand = operands_[i];
    if (operand.data == nullptr) return operand.constant;
    return with_float_type(operand.dtype, rows_[i], [&]<typename E>(const E* row) -> Values {
      if (operand.step == 0) return gpu::Vector<E, 1>::load(row)[0];
      if constexpr (kHasVectors && sizeof(E) > sizeof(T)) {
        if (is_aligned(i) && is_whole(pack)) {
          const auto low = gpu::Vector<E>::load(row + pack.first);
          const auto high = gpu::Vector<E>::load(row + pack.first + 4);
          return Values::of([&](int lane) { return lane < 4 ? low[lane] : high[lane - 4]; });
        }
      }
      return widened(load_lanes<false>(row, operand.step, pack));
    });
  }

  __device__ void store(const Values& values, Pack pack) const {
    const auto store_lane = [&]<typename E>(int lane, E* to) {
      const auto rounded = gpu::Vector<E, 1>::rounded([&](int) { return values.lanes[lane]; });
      if (has_lane(pack, lane)) rounded.store(to);
    };
    if constexpr (kIsScattered) {
      with_float_type(operands_[0].dtype, rows_[0], [&](auto* row) {
        for_each_lane<false>(row, operands_[0].step, pack, store_lane);
      });
    } else if (kHasVectors && is_whole(pack)) {
      gpu::Vector<T>::rounded([&](int lane) {
        return values.lanes[lane];
      }).store(row_of(0) + pack.first);
    } else {
      for_each_lane<true>(row_of(0), 1, pack, store_lane);
    }
  }

  /// Holding all of a weight through the reductions would take the registers of more threads. Its
  /// first pack is all that a small call has, and loading that late would add to the call's
  /// latency.
  __device__ static bool is_held(int slot, int input) {
    return !kReduces || input == 0 || (slot == 0 && input == 1 && !kIsScattered);
  }

  __device__ void hold(Index first) {
#pragma unroll
    for (int slot = 0; slot < kHeld; ++slot) {
      const Pack pack = pack_at(first + slot * pack_gap());
#pragma unroll
      for (int i = 0; i < kInputs; ++i) {
        if (!is_held(slot, i)) continue;
        if constexpr (kIsScattered) {
          if (pack.left > 0) held_[slot][i] = load_any(i + 1, pack);
        } else if constexpr (kHasVectors) {
          if (pack.left > 0 && is_packed(i + 1, pack)) held_[slot][i] = load_packed(i + 1, pack);
        } else {
          held_[slot][i] = load_packed(i + 1, {pack.first, is_packed(i + 1, pack) ? pack.left : 0});
        }
      }
    }
  }

  __device__ Values input(int i, int slot, Pack pack) const {
    if constexpr (kIsScattered) {
      if (is_held(slot, i)) return held_[slot][i];
    } else if (is_packed(i + 1, pack)) {
      if (is_held(slot, i)) return unpacked(i + 1, held_[slot][i]);
      if constexpr (kIsShifted) {
        if (is_aligned(i + 1)) return widened(gpu::Vector<T>::load(row_of(i + 1) + pack.first));
      }
      return unpacked(i + 1, load_packed(i + 1, pack));
    }
    return load_any(i + 1, pack);
  }

  /// Calls `use(function(inputs..., totals...), pack)` for each of this thread's packs. Without
  /// reductions, a row has so many threads that each holds all of its packs.
  template <typename Use, typename Function, typename... Totals>
  __device__ void for_each_pack(Use use, const Function& function, Totals... totals) {
    const Index round = kHeld * pack_gap();
    const bool repeats = kReduces && first_ + round < length();
    for (Index first = first_;; first += round) {
      if (repeats && (sizeof...(Totals) > 0 || first != first_)) hold(first);
#pragma unroll
      for (int slot = 0; slot < kHeld; ++slot) {
        const Pack pack = pack_at(first + slot * pack_gap());
        if (pack.left <= 0) return;
        use(function(input(kInput, slot, pack)..., Values(totals)...), pack);
      }
      if (!repeats || first + round >= length()) return;
    }
  }

  template <typename Stages, typename... Totals>
  __device__ void run_stages(const Stages& stages, Totals... totals) {
    if constexpr (Stages::kReduces) {
      constexpr Reducer kReducer = Stages::kReducer;
      float total = kIdentity<kReducer>;
      const auto add = [&](const Values& values, Pack pack) {
        float part = values.lanes[0];
#pragma unroll
        for (int lane = 1; lane < kLanes; ++lane) {
          if (has_lane(pack, lane)) part = combine<kReducer>(part, values.lanes[lane]);
        }
        total = combine<kReducer>(total, part);
      };
      for_each_pack(add, stages.first.function, totals...);
      total = combine_threads<kReducer, sizeof...(Totals), kIsScattered>(total, grid_);
      run_stages(stages.rest, totals..., total);
    } else {
      for_each_pack([&](const Values& values, Pack pack) { store(values, pack); }, stages.first,
                    totals...);
    }
  }

  const Grid& grid_;
  const std::array<Operand, kInputs + 1>& operands_;
  unsigned packed_;
  Index first_;
  /// The start of this thread's row in each operand.
  char* rows_[kInputs + 1];
  Held held_[kHeld][kInputs];
};

}  // namespace on_cuda
}  // namespace opwright::portable
