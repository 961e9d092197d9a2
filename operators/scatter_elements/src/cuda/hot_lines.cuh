#pragma once

#include "cuda/reducer.cuh"

namespace scatter_elements_op {

/// A block's private copy, in shared memory, of the lines of global cells that it keeps coming back
/// to. L2 takes one line's atomics one at a time, so skewed indices would queue there.
///
/// A line gets its slot, for good, when one of its cells is sampled twice in a short while.
template <typename R, typename Int>
class HotLines {
  using Cell = typename R::Cell;
  static constexpr int kLine = 32;
  static constexpr int kSlots = 32;
  static constexpr int kSamples = 512;
  static constexpr unsigned kVacant = 0;

 public:
  /// The whole block calls this, and then synchronises.
  __device__ void clear() {
    for (int i = threadIdx.x; i < kSamples; i += blockDim.x) samples_[i] = ~0U;
    for (int i = threadIdx.x; i < kSlots; i += blockDim.x) tags_[i] = touched_[i] = kVacant;
    if (threadIdx.x == 0) lines_ = 0;
    if constexpr (!kReplaces<R>) {
      for (int i = threadIdx.x; i < kSlots * kLine; i += blockDim.x) cells_[i] = R::identity();
    }
  }

  /// Returns whether any line is here.
  __device__ bool sample(Int cell) {
    const Address address(cell);
    const auto low = static_cast<unsigned>(cell);
    if (peek(tags_[address.slot]) == kVacant &&
        atomicExch(&samples_[(low + offset_of(address.tag)) % kSamples], low) == low &&
        atomicCAS(&tags_[address.slot], kVacant, address.tag) == kVacant) {
      atomicAdd(&lines_, 1);
    }
    return peek(lines_) > 0;
  }

  /// False if the cell is not here.
  __device__ bool apply(Int cell, Cell value) {
    const Address address(cell);
    if (peek(tags_[address.slot]) != address.tag) return false;
    const unsigned lane = static_cast<unsigned>(cell) % kLine;
    unsigned& touched = touched_[address.slot];
    const unsigned bit = 1U << lane;
    const bool is_first = (peek(touched) & bit) == 0 && (atomicOr(&touched, bit) & bit) == 0;
    if constexpr (!kReplaces<R>) {
      R::apply(&cells_[address.slot * kLine + lane], value);
    } else if (is_first) {
      cells_[address.slot * kLine + lane] = value;
    }
    return true;
  }

  /// The whole block synchronises, and then calls this, which calls `use(cell, total)`.
  template <typename Use>
  __device__ void flush(Use use) const {
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < kSlots * kLine; i += blockDim.x) {
      const unsigned slot = i / kLine;
      if ((touched_[slot] >> i % kLine & 1) == 0) continue;
      const unsigned tag = tags_[slot];
      const Int line = Int(tag - 1) * kSlots + (slot - offset_of(tag)) % kSlots;
      use(line * kLine + i % kLine, cells_[i]);
    }
  }

 private:
  struct Address {
    __device__ explicit Address(Bits<Int> cell)
        : tag(static_cast<unsigned>(cell / (kLine * kSlots)) + 1),
          slot((static_cast<unsigned>(cell) / kLine + offset_of(tag)) % kSlots) {}

    unsigned tag;
    unsigned slot;
  };

  __device__ static unsigned peek(const volatile unsigned& word) { return word; }

  // Keeps apart the hot cells of rows whose length is a power of two.
  __device__ static unsigned offset_of(unsigned tag) { return tag * 0x9E3779B1U >> 22; }

  Cell cells_[kSlots * kLine];
  unsigned tags_[kSlots];
  /// A bit for each cell of a line.
  unsigned touched_[kSlots];
  unsigned samples_[kSamples];
  unsigned lines_;
};

}  // namespace scatter_elements_op
