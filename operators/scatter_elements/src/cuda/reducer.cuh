// Each reduction, as a *cell* that accumulates one element of the output.
#pragma once

#include <limits>

#include <opwright/sdk/cuda/vector.cuh>

#include "problem.hpp"

namespace scatter_elements_op {

/// The unsigned type of the same size that CUDA's atomics take.
template <typename T>
using Bits = std::conditional_t<sizeof(T) == 8, unsigned long long, unsigned>;

/// Integers wrap, which only unsigned arithmetic is allowed to do.
template <typename T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, Bits<T>, T>;

template <typename T>
__device__ void atomic_add(T* cell, T value) {
  if constexpr (sizeof(T) == 8) {
    // Shared memory adds 64 bits only by a loop of compare and swap, but 32 in one instruction.
    if (__isShared(cell)) {
      auto* words = reinterpret_cast<unsigned*>(cell);
      const auto [low, high] = gpu::bit_cast<uint2>(value);
      const unsigned carried = high + (atomicAdd(words, low) > ~low);
      if (carried != 0) atomicAdd(words + 1, carried);
      return;
    }
  }
  atomicAdd(reinterpret_cast<Wrapping<T>*>(cell), static_cast<Wrapping<T>>(value));
}

template <typename T, typename Combine>
__device__ void atomic_combine(T* cell, T value, Combine combine) {
  auto* bits = reinterpret_cast<Bits<T>*>(cell);
  Bits<T> seen = *static_cast<volatile Bits<T>*>(bits);
  while (true) {
    const auto wanted = gpu::bit_cast<Bits<T>>(combine(gpu::bit_cast<T>(seen), value));
    if (wanted == seen) return;
    const Bits<T> found = atomicCAS(bits, seen, wanted);
    if (found == seen) return;
    seen = found;
  }
}

/// lift() turns the data's value or an update into a cell, combine() joins an earlier cell with a
/// later one, apply() does that atomically in memory, and finish() gives the result.
/// kOrderShows is whether the result can depend on the order of the updates.
/// kRepeatsThatQueue is how many of a warp's updates may repeat before it pays to combine them
/// first: few where apply() is a loop in shared memory.
template <typename T, Reduction kReduction>
struct Reducer;

/// What holds of a reducer that does not say otherwise.
struct ReducerDefaults {
  /// Whether lift() changes no bit, where a cell has the type of an element.
  static constexpr bool kLiftKeepsBits = true;
  /// As kRepeatsThatQueue, for cells in global memory, where only long runs are worth combining.
  static constexpr int kGlobalRepeatsThatQueue = 26;
};

template <typename T>
struct WideCell : ReducerDefaults {
  using Element = T;
  using Cell = gpu::Widened<T>;
  __device__ static Cell lift(T value) { return gpu::widen(value); }
  __device__ static T finish(Cell cell) { return gpu::narrow<T>(cell); }
};

template <typename T>
struct Reducer<T, Reduction::none> : ReducerDefaults {
  using Element = T;
  using Cell = T;
  static constexpr bool kOrderShows = true;
  static constexpr int kRepeatsThatQueue = sizeof(T) == 2 ? 12 : gpu::kWarpSize + 1;
  /// No value leaves a cell unchanged, so an unlikely one stands for that: a NaN, in any float
  /// type.
  __device__ static Cell identity() {
    using Word = std::conditional_t<sizeof(T) == 2, std::uint16_t, Bits<T>>;
    return gpu::bit_cast<T>(static_cast<Word>(0x7FDB7FDB7FDB7FDB));
  }
  __device__ static Cell lift(T value) { return value; }
  __device__ static T finish(Cell cell) { return cell; }
  __device__ static Cell combine(Cell /*earlier*/, Cell later) { return later; }

  __device__ static void apply(Cell* cell, Cell value) {
    if (!__isShared(cell)) {
      *cell = value;
    } else if constexpr (sizeof(Cell) == 2) {
      // There is no such exchange. If the swap fails, another update has won.
      auto* bits = reinterpret_cast<unsigned short*>(cell);
      atomicCAS(bits, *static_cast<volatile unsigned short*>(bits), value.bits);
    } else {
      atomicExch(reinterpret_cast<Bits<Cell>*>(cell), gpu::bit_cast<Bits<Cell>>(value));
    }
  }
};

template <typename T>
struct Reducer<T, Reduction::add> : WideCell<T> {
  using Cell = gpu::Widened<T>;
  static constexpr bool kOrderShows = !std::is_integral_v<T>;
  static constexpr int kRepeatsThatQueue = std::is_integral_v<T> ? 12 : 3;
  __device__ static Cell identity() { return -Cell{0}; }
  __device__ static Cell combine(Cell a, Cell b) { return Wrapping<Cell>(a) + Wrapping<Cell>(b); }
  __device__ static void apply(Cell* cell, Cell value) { atomic_add(cell, value); }
};

template <typename T>
struct Reducer<T, Reduction::mul> : WideCell<T> {
  using Cell = gpu::Widened<T>;
  static constexpr bool kOrderShows = !std::is_integral_v<T>;
  static constexpr int kRepeatsThatQueue = 3;
  /// apply() is a loop there too.
  static constexpr int kGlobalRepeatsThatQueue = kRepeatsThatQueue;
  __device__ static Cell identity() { return 1; }
  __device__ static Cell combine(Cell a, Cell b) { return Wrapping<Cell>(a) * Wrapping<Cell>(b); }

  /// Retrying a compare and swap takes quadratic time on a hot cell. So after one try, a thread
  /// takes the cell's factor out and puts the product back, until what it displaces is 1.
  __device__ static void apply(Cell* cell, Cell value) {
    using Word = Bits<Cell>;
    auto* word = reinterpret_cast<Word*>(cell);
    const auto times = [](Word a, Word b) {
      return gpu::bit_cast<Word>(combine(gpu::bit_cast<Cell>(a), gpu::bit_cast<Cell>(b)));
    };
    const auto one = gpu::bit_cast<Word>(identity());
    auto factor = gpu::bit_cast<Word>(value);
    const Word seen = *static_cast<volatile Word*>(word);
    if (atomicCAS(word, seen, times(seen, factor)) == seen) return;
    while (factor != one) factor = atomicExch(word, times(atomicExch(word, one), factor));
  }
};

/// As signed integers, floats from +0 up keep their order; as unsigned ones, the negative floats
/// come above those, in reverse. So integer atomics serve, and a NaN of the right sign always wins.
template <typename T, bool kIsMax>
struct Extremum : WideCell<T> {
  using Cell = gpu::Widened<T>;
  static constexpr bool kIsFloat = std::is_same_v<Cell, float>;
  static constexpr bool kOrderShows = false;
  /// Every NaN becomes the one that wins.
  static constexpr bool kLiftKeepsBits = !kIsFloat;
  static constexpr int kRepeatsThatQueue = 12;

  __device__ static Cell nan() { return __uint_as_float(kIsMax ? 0x7fffffff : 0xffffffff); }

  __device__ static Cell identity() {
    using Limits = std::numeric_limits<Cell>;
    if constexpr (kIsFloat) return kIsMax ? -Limits::infinity() : Limits::infinity();
    return kIsMax ? Limits::min() : Limits::max();
  }

  __device__ static Cell lift(T value) {
    const Cell cell = gpu::widen(value);
    return cell != cell ? nan() : cell;
  }

  __device__ static Cell combine(Cell a, Cell b) {
    if (a != a || b != b) return nan();
    return kIsMax ? max(a, b) : min(a, b);
  }

  __device__ static void apply(Cell* cell, Cell value) {
    if constexpr (kIsFloat) {
      const int bits = __float_as_int(value);
      if (bits >= 0) {
        keep<kIsMax, int>(cell, bits);
      } else {
        keep<!kIsMax, unsigned>(cell, bits);
      }
    } else if (sizeof(Cell) == 8 && __isShared(cell)) {
      // There is no such instruction, and most updates change nothing.
      atomic_combine(cell, value, combine);
    } else {
      keep<kIsMax, std::make_signed_t<Bits<Cell>>>(cell, value);
    }
  }

 private:
  template <bool kLarger, typename Int>
  __device__ static void keep(Cell* cell, Int value) {
    auto* bits = reinterpret_cast<Int*>(cell);
    kLarger ? atomicMax(bits, value) : atomicMin(bits, value);
  }
};

template <typename T>
struct Reducer<T, Reduction::min> : Extremum<T, false> {};

template <typename T>
struct Reducer<T, Reduction::max> : Extremum<T, true> {};

template <typename T>
struct Reducer<T, Reduction::mean> : ReducerDefaults {
  using Element = T;
  using Sum = std::conditional_t<std::is_integral_v<T>, std::int64_t, float>;
  using Adder = Reducer<Sum, Reduction::add>;
  static constexpr bool kOrderShows = Adder::kOrderShows;
  static constexpr int kRepeatsThatQueue = Adder::kRepeatsThatQueue;
  struct alignas(2 * sizeof(Sum)) Cell {
    Sum sum;
    Bits<Sum> count;
  };

  __device__ static Cell identity() { return {Adder::identity(), 0}; }
  __device__ static Cell lift(T value) { return {gpu::widen(value), 1}; }
  __device__ static Cell combine(Cell a, Cell b) {
    return {Adder::combine(a.sum, b.sum), a.count + b.count};
  }

  __device__ static void apply(Cell* cell, Cell value) {
    atomic_add(&cell->sum, value.sum);
    atomic_add(&cell->count, value.count);
  }

  __device__ static T finish(Cell cell) {
    const auto count = static_cast<Sum>(cell.count);
    if constexpr (std::is_integral_v<T>) {
      // For a negative sum, ~(~sum / count) rounds down.
      const Sum sign = cell.sum >> 63;
      return static_cast<T>(static_cast<Bits<Sum>>(cell.sum ^ sign) / cell.count ^ sign);
    } else {
      return gpu::narrow<T>(cell.sum / count);
    }
  }
};

/// `none`, with each value below the number of its row of updates. The greatest is then the last.
template <typename T>
struct LastUpdate : Extremum<std::int64_t, true> {
  using Element = T;
  using Word = std::conditional_t<sizeof(T) == 2, std::uint16_t, std::uint32_t>;
  __device__ static Cell lift(T value, std::int64_t row = -1) {
    return (row + 1) << 32 | gpu::bit_cast<Word>(value);
  }
  __device__ static T finish(Cell cell) { return gpu::bit_cast<T>(static_cast<Word>(cell)); }
};

template <typename R>
__device__ typename R::Cell lift_update(typename R::Element value, std::int64_t row) {
  if constexpr (requires { R::lift(value, row); }) {
    return R::lift(value, row);
  } else {
    return R::lift(value);
  }
}

template <typename R>
inline constexpr bool kReplaces = std::is_same_v<R, Reducer<typename R::Element, Reduction::none>>;

template <typename R>
__device__ bool is_identity(typename R::Cell cell) {
  if constexpr (requires { cell.count; }) {
    return cell.count == 0;
  } else if constexpr (requires { cell.bits; }) {
    return cell.bits == R::identity().bits;
  } else {
    using Word = Bits<typename R::Cell>;
    return gpu::bit_cast<Word>(cell) == gpu::bit_cast<Word>(R::identity());
  }
}

}  // namespace scatter_elements_op
