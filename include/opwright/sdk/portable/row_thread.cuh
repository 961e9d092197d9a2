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
template <Reducer kReducer, int kStage>
__device__ float combine_threads(float value, const Grid& grid) {
  __shared__ float partials[kMostRowThreads];
  const int threads = static_cast<int>(grid.row_threads.value());
  const int lane = threadIdx.x % gpu::kWarpSize;
  if (grid.is_across_rows) {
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
template <typename T, typename Indices>
class RowThread;

template <typename T, std::size_t... kInput>
class RowThread<T, std::index_sequence<kInput...>> {
  static constexpr int kInputs = sizeof...(kInput);
  static constexpr bool kHasVectors = !std::is_same_v<T, AnyFloat>;
  using Stored = std::conditional_t<kHasVectors, T, float>;
  static constexpr int kLanes = kHasVectors ? gpu::kVectorSize<Stored> : kScatteredLanes;
  static constexpr int kHeld = kHasVectors ? kHeldVectors : 1;
  using Values = Floats<kLanes>;
  using Held = std::conditional_t<kHasVectors, gpu::Vector<Stored>, Values>;

 public:
  __device__ RowThread(const Grid& grid, const std::array<Operand, kInputs + 1>& operands)
      : grid_(grid), operands_(operands) {
    auto [row, place] = grid.row_threads.divide(gpu::grid_thread());
    if (grid.is_across_rows) {
      row = std::int64_t{blockIdx.x} * gpu::kWarpSize + threadIdx.x % gpu::kWarpSize;
      place = threadIdx.x / gpu::kWarpSize;
    }
    // A thread past the last row has no elements, but still takes part in reductions.
    first_ = row >= grid.row_count ? grid.length : kHasVectors ? place * kLanes : place;
    for (int axis = 0; axis + 1 < grid.rank; ++axis) {
      const auto [rest, index] = grid.extents[axis].divide(row);
      add_to_offsets(axis, index);
      row = rest;
    }
    add_to_offsets(grid.rank - 1, row);
  }

  template <typename Stages>
  __device__ void run(const Stages& stages) {
    hold(first_);
    run_stages<Stages::kReduces>(stages);
  }

 private:
  /// Its first element, and how many it has.
  struct Pack {
    std::int64_t first;
    int count;
  };

  __device__ void add_to_offsets(int axis, std::int64_t index) {
#pragma unroll
    for (int i = 0; i <= kInputs; ++i) offsets_[i] += index * operands_[i].strides[axis];
  }

  __device__ std::int64_t lane_gap() const { return kHasVectors ? 1 : grid_.row_threads.value(); }
  __device__ std::int64_t pack_gap() const { return grid_.row_threads.value() * kLanes; }

  __device__ Pack pack_at(std::int64_t first) const {
    const std::int64_t left = grid_.length - first;
    if (left > (kLanes - 1) * lane_gap()) return {first, kLanes};
    if (left <= 0) return {first, 0};
    if (kHasVectors) return {first, static_cast<int>(left)};
    return {first, static_cast<int>(grid_.row_threads.divide(left - 1).quotient) + 1};
  }

  __device__ bool is_aligned(int operand, Pack pack) const {
    return kHasVectors && (grid_.aligned >> operand & 1) != 0 && pack.count == kLanes;
  }

  __device__ bool is_vector(int operand, Pack pack) const {
    return is_aligned(operand, pack) && operands_[operand].dtype == dtype_of<Stored>;
  }

  __device__ Stored* vector_at(int operand, Pack pack) const {
    return static_cast<Stored*>(operands_[operand].data) + offsets_[operand] + pack.first;
  }

  __device__ Values load_lanes(int i, Pack pack) const {
    const Operand& operand = operands_[i];
    if (operand.data == nullptr) return operand.constant;
    return with_float_type(operand.dtype, operand.data, [&]<typename E>(const E* from) -> Values {
      from += offsets_[i] + pack.first * operand.step;
      if (operand.step == 0) return static_cast<float>(*from);
      Values values;
      if constexpr (kHasVectors && sizeof(E) > sizeof(Stored)) {
        if (is_aligned(i, pack)) {
          const auto low = gpu::Vector<E>::load(from), high = gpu::Vector<E>::load(from + 4);
#pragma unroll
          for (int lane = 0; lane < kLanes; ++lane)
            values.lanes[lane] = lane < 4 ? low[lane] : high[lane - 4];
          return values;
        }
      }
      gpu::Vector<E, 1> lanes[kLanes] = {};
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) {
        if (lane < pack.count) lanes[lane] = gpu::Vector<E, 1>::load(from);
        from = gpu::advanced(from, operand.step * lane_gap());
      }
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) values.lanes[lane] = lanes[lane][0];
      return values;
    });
  }

  __device__ void store(const Values& values, Pack pack) const {
    if constexpr (kHasVectors) {
      if (pack.count == kLanes)
        return Held::rounded([&](int lane) { return values.lanes[lane]; })
            .store(vector_at(0, pack));
    }
    const Operand& output = operands_[0];
    with_float_type(
        kHasVectors ? dtype_of<Stored> : output.dtype, output.data, [&]<typename E>(E* to) {
          to += offsets_[0] + pack.first * output.step;
#pragma unroll
          for (int lane = 0; lane < kLanes; ++lane) {
            if (lane < pack.count)
              gpu::Vector<E, 1>::rounded([&](int) { return values.lanes[lane]; }).store(to);
            to = gpu::advanced(to, output.step * lane_gap());
          }
        });
  }

  __device__ void hold(std::int64_t first) {
#pragma unroll
    for (int slot = 0; slot < kHeld; ++slot) {
      const Pack pack = pack_at(first + slot * pack_gap());
#pragma unroll
      for (int i = 0; i < kInputs; ++i) {
        if constexpr (kHasVectors) {
          if (is_vector(i + 1, pack)) held_[slot][i] = Held::load(vector_at(i + 1, pack));
        } else if (pack.count > 0) {
          held_[slot][i] = load_lanes(i + 1, pack);
        }
      }
    }
  }

  __device__ Values input(int i, int slot, Pack pack) const {
    if constexpr (kHasVectors) {
      if (!is_vector(i + 1, pack)) return load_lanes(i + 1, pack);
      Values values;
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) values.lanes[lane] = held_[slot][i][lane];
      return values;
    } else {
      return held_[slot][i];
    }
  }

  /// Calls `use(function(inputs..., totals...), pack)` for each of this thread's packs. Without
  /// reductions, a row has so many threads that each holds all of its packs.
  template <bool kMayRepeat, typename Use, typename Function, typename... Totals>
  __device__ void for_each_pack(bool is_first_stage, Use use, const Function& function,
                                Totals... totals) {
    const std::int64_t round = kHeld * pack_gap();
    const bool repeats = kMayRepeat && first_ + round < grid_.length;
    for (std::int64_t first = first_;; first += round) {
      if (repeats && !(is_first_stage && first == first_)) hold(first);
#pragma unroll
      for (int slot = 0; slot < kHeld; ++slot) {
        const Pack pack = pack_at(first + slot * pack_gap());
        if (pack.count > 0) use(function(input(kInput, slot, pack)..., Values(totals)...), pack);
      }
      if (!repeats || first + round >= grid_.length) return;
    }
  }

  template <bool kMayRepeat, typename Stages, typename... Totals>
  __device__ void run_stages(const Stages& stages, Totals... totals) {
    constexpr int kStage = sizeof...(Totals);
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
      for_each_pack<true>(kStage == 0, add, stages.first.function, totals...);
      run_stages<true>(stages.rest, totals..., combine_threads<kReducer, kStage>(total, grid_));
    } else {
      const auto write = [&](const Values& values, Pack pack) { store(values, pack); };
      for_each_pack<kMayRepeat>(kStage == 0, write, stages.first, totals...);
    }
  }

  const Grid& grid_;
  const std::array<Operand, kInputs + 1>& operands_;
  std::int64_t first_;
  std::int64_t offsets_[kInputs + 1] = {};
  Held held_[kHeld][kInputs];
};

}  // namespace on_cuda
}  // namespace opwright::portable
