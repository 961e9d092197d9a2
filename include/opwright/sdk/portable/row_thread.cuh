// One GPU thread's part of a row: its loads, its stores, and the reductions between them.
#pragma once

#include <utility>

#include "opwright/sdk/cuda/vector.cuh"
#include "opwright/sdk/portable/elements.hpp"
#include "opwright/sdk/portable/floats.cuh"
#include "opwright/sdk/portable/grid.hpp"
#include "opwright/sdk/portable/stages.hpp"

namespace opwright::portable {
inline namespace on_cuda {

template <Reducer kReducer>
__device__ float combine(float a, float b) {
  if constexpr (kReducer == Reducer::sum) return a + b;
  return kReducer == Reducer::max ? math::largest(a, b) : math::least(a, b);
}

/// Over each run of `width` lanes, which is a power of two.
template <Reducer kReducer>
__device__ float combine_lanes(float value, int width) {
#pragma unroll
  for (int gap = gpu::kWarpSize / 2; gap > 0; gap /= 2) {
    if (gap < width) value = combine<kReducer>(value, __shfl_xor_sync(gpu::kAllLanes, value, gap));
  }
  return value;
}

/// Over the threads of a row. Each stage has its own shared memory, so one barrier is enough.
template <Reducer kReducer, int kStage, bool kMayBeAcrossRows>
__device__ float combine_threads(float value, const Grid& grid) {
  __shared__ float partials[kMayBeAcrossRows ? kMostRowThreads : gpu::kWarpSize];
  const int threads = static_cast<int>(grid.row_threads.value());
  const int lane = threadIdx.x % gpu::kWarpSize;
  if (kMayBeAcrossRows && grid.is_across_rows) {
    partials[threadIdx.x] = value;
    __syncthreads();
    value = partials[lane];
    for (int warp = 1; warp < threads; ++warp)
      value = combine<kReducer>(value, partials[warp * gpu::kWarpSize + lane]);
    return value;
  }
  if (threads <= gpu::kWarpSize) return combine_lanes<kReducer>(value, threads);
  partials[threadIdx.x / gpu::kWarpSize] = combine_lanes<kReducer>(value, gpu::kWarpSize);
  __syncthreads();
  const bool has_warp = lane * gpu::kWarpSize < threads;
  return combine_lanes<kReducer>(has_warp ? partials[lane] : kIdentity<kReducer>, gpu::kWarpSize);
}

/// `T` is the output's type where packs are vectors, and otherwise AnyFloat.
template <typename T, bool kReduces, typename Indices>
class RowThread;

template <typename T, bool kReduces, std::size_t... kInput>
class RowThread<T, kReduces, std::index_sequence<kInput...>> {
  static constexpr int kInputs = sizeof...(kInput);
  static constexpr bool kHasVectors = !std::is_same_v<T, AnyFloat>;
  using Stored = std::conditional_t<kHasVectors, T, float>;
  static constexpr int kLanes = kHasVectors ? gpu::kVectorSize<Stored> : kScatteredLanes;
  static constexpr int kHeld = held_packs(kHasVectors, kReduces);
  /// Holding a weight through the reductions would take the registers of more threads.
  static constexpr int kHeldInputs = kReduces ? 1 : kInputs;
  using Values = Floats<kLanes>;
  using Vector = gpu::Vector<Stored>;
  using Index = std::conditional_t<kReduces, int, std::int64_t>;

 public:
  __device__ RowThread(const Grid& grid, const std::array<Operand, kInputs + 1>& operands)
      : grid_(grid), operands_(operands) {
    auto [row, place] = find_place();
    // A thread past the last row has no elements, but still takes part in reductions.
    first_ =
        row >= grid.row_count ? length() : static_cast<Index>(place) * (kHasVectors ? kLanes : 1);
    if (grid.rank == 1) {
      add_to_offsets(0, row);
      return;
    }
#pragma unroll 1
    for (int axis = 0; axis < grid.rank; ++axis) {
      const auto [rest, index] = grid.extents[axis].divide(row);
      add_to_offsets(axis, index);
      row = rest;
    }
  }

  template <typename Stages>
  __device__ void run(const Stages& stages) {
    hold(first_);
    run_stages(stages);
  }

 private:
  /// Its first element, and how many it has.
  struct Pack {
    Index first;
    int count;
  };

  /// This thread's row, and its place among that row's threads.
  __device__ gpu::Divisor64::Result find_place() const {
    if constexpr (!kReduces) return grid_.row_threads.divide(gpu::grid_thread());
    const std::int64_t first_row = std::int64_t{blockIdx.x} * grid_.block_rows;
    if (!kHasVectors && grid_.is_across_rows)
      return {first_row + threadIdx.x % gpu::kWarpSize, threadIdx.x / gpu::kWarpSize};
    return {first_row + (threadIdx.x >> grid_.row_shift),
            threadIdx.x & ((1 << grid_.row_shift) - 1)};
  }

  __device__ void add_to_offsets(int axis, std::int64_t index) {
#pragma unroll
    for (int i = 0; i <= kInputs; ++i) offsets_[i] += index * operands_[i].strides[axis];
  }

  __device__ Index length() const { return static_cast<Index>(grid_.length); }
  __device__ Index threads() const { return static_cast<Index>(grid_.row_threads.value()); }
  __device__ Index lane_gap() const { return kHasVectors ? 1 : threads(); }
  __device__ Index pack_gap() const { return threads() * kLanes; }

  __device__ Pack pack_at(Index first) const {
    const Index left = length() - first;
    if (left <= 0) return {first, 0};
    if ((kHasVectors && kReduces) || left > (kLanes - 1) * lane_gap()) return {first, kLanes};
    if (kHasVectors) return {first, static_cast<int>(left)};
    return {first, static_cast<int>(grid_.row_threads.divide(left - 1).quotient) + 1};
  }

  __device__ static bool is_among(unsigned operands, int operand, Pack pack) {
    return kHasVectors && (operands >> operand & 1) != 0 && pack.count == kLanes;
  }

  __device__ Stored* vector_at(int operand, Pack pack) const {
    return static_cast<Stored*>(operands_[operand].data) + offsets_[operand] + pack.first;
  }

  /// Calls `visit(lane, address)` for each element of the pack. A whole one needs no tests.
  template <typename E, typename Visit>
  __device__ void for_each_lane(int operand, E* data, Pack pack, Visit visit) const {
    const std::int64_t step = operands_[operand].step;
    E* address = data + offsets_[operand] + pack.first * step;
    const auto visit_first = [&](int count) {
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) {
        if (lane < count) visit(lane, address);
        address = gpu::advanced(address, step * lane_gap());
      }
    };
    if (!kHasVectors && pack.count == kLanes) return visit_first(kLanes);
    visit_first(pack.count);
  }

  __device__ Values load_lanes(int i, Pack pack) const {
    const Operand& operand = operands_[i];
    if (operand.data == nullptr) return operand.constant;
    return with_float_type(operand.dtype, operand.data, [&]<typename E>(const E* data) -> Values {
      if (operand.step == 0) return static_cast<float>(data[offsets_[i]]);
      if constexpr (kHasVectors && sizeof(E) > sizeof(Stored)) {
        if (is_among(grid_.aligned, i, pack)) {
          const E* from = data + offsets_[i] + pack.first;
          const auto low = gpu::Vector<E>::load(from), high = gpu::Vector<E>::load(from + 4);
          return Values::of([&](int lane) { return lane < 4 ? low[lane] : high[lane - 4]; });
        }
      }
      gpu::Vector<E, 1> lanes[kLanes] = {};
      for_each_lane(i, data, pack,
                    [&](int lane, const E* from) { lanes[lane] = gpu::Vector<E, 1>::load(from); });
      return Values::of([&](int lane) { return lanes[lane][0]; });
    });
  }

  __device__ void store(const Values& values, Pack pack) const {
    if constexpr (kHasVectors) {
      if (pack.count == kLanes)
        return Vector::rounded([&](int lane) { return values.lanes[lane]; })
            .store(vector_at(0, pack));
    }
    const DType dtype = kHasVectors ? dtype_of<Stored> : operands_[0].dtype;
    with_float_type(dtype, operands_[0].data, [&]<typename E>(E* data) {
      for_each_lane(0, data, pack, [&](int lane, E* to) {
        gpu::Vector<E, 1>::rounded([&](int) { return values.lanes[lane]; }).store(to);
      });
    });
  }

  __device__ void hold(Index first) {
#pragma unroll
    for (int slot = 0; slot < kHeld; ++slot) {
      const Pack pack = pack_at(first + slot * pack_gap());
#pragma unroll
      for (int i = 0; i < kHeldInputs; ++i) {
        if constexpr (kHasVectors) {
          if (is_among(grid_.packed, i + 1, pack))
            held_[slot][i] = Vector::load(vector_at(i + 1, pack));
        } else if (pack.count > 0) {
          held_[slot][i] = load_lanes(i + 1, pack);
        }
      }
    }
  }

  template <int kIndex>
  __device__ Values input(int slot, Pack pack) const {
    if constexpr (kHasVectors) {
      if (is_among(grid_.packed, kIndex + 1, pack)) {
        Vector vector;
        if constexpr (kIndex < kHeldInputs) {
          vector = held_[slot][kIndex];
        } else {
          vector = Vector::load(vector_at(kIndex + 1, pack));
        }
        return Values::of([&](int lane) { return vector[lane]; });
      }
    } else if constexpr (kIndex < kHeldInputs) {
      return held_[slot][kIndex];
    }
    return load_lanes(kIndex + 1, pack);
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
        if (pack.count == 0) return;
        use(function(input<kInput>(slot, pack)..., Values(totals)...), pack);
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
          if (lane < pack.count) part = combine<kReducer>(part, values.lanes[lane]);
        }
        total = combine<kReducer>(total, part);
      };
      for_each_pack(add, stages.first.function, totals...);
      total = combine_threads<kReducer, sizeof...(Totals), !kHasVectors>(total, grid_);
      run_stages(stages.rest, totals..., total);
    } else {
      for_each_pack([&](const Values& values, Pack pack) { store(values, pack); }, stages.first,
                    totals...);
    }
  }

  const Grid& grid_;
  const std::array<Operand, kInputs + 1>& operands_;
  Index first_;
  std::int64_t offsets_[kInputs + 1] = {};
  std::conditional_t<kHasVectors, Vector, Values> held_[kHeld][kHeldInputs];
};

}  // namespace on_cuda
}  // namespace opwright::portable
