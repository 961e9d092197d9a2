// Loads for where a whole aligned vector cannot be had. None waits for its data, so that many can
// be in flight, and none reads outside what it is asked for.
#pragma once

#include "opwright/sdk/cuda/vector.cuh"

namespace opwright::gpu {

/// One element, or zero unless `is_wanted`. After a branch, the compiler would wait for it.
template <typename T>
__device__ Vector<T, 1> load_if(bool is_wanted, const T* from) {
  Vector<T, 1> element;
  asm volatile("{ .reg .pred p; setp.ne.s32 p, %2, 0; mov.b32 %0, 0; @p ld.global.u%3 %0, [%1]; }"
               : "=r"(element.words[0])
               : "l"(from), "r"(int{is_wanted}), "n"(8 * sizeof(T)));
  return element;
}

/// Eight 16-bit elements from any even address, as three whole words and two elements.
template <typename T>
class ShiftedVector {
 public:
  __device__ static ShiftedVector load(const T* from) {
    const bool is_odd = shift_of(from) != 0;
    const auto* words = reinterpret_cast<const float*>(from + is_odd);
    ShiftedVector loaded;
#pragma unroll
    for (int i = 0; i < 3; ++i) loaded.words_[i] = load_if(true, words + i).words[0];
    loaded.first_or_seventh_ = load_if(true, from + (is_odd ? 0 : 6)).words[0];
    loaded.last_ = load_if(true, from + 7).words[0];
    return loaded;
  }

  /// `from` is where it was loaded from, or any multiple of 4 bytes from there.
  __device__ Vector<T> assembled(const T* from) const {
    const unsigned shift = shift_of(from);
    const unsigned end = shift != 0 ? last_ : first_or_seventh_ | last_ << 16;
    return {{__funnelshift_l(first_or_seventh_ << 16, words_[0], shift),
             __funnelshift_l(words_[0], words_[1], shift),
             __funnelshift_l(words_[1], words_[2], shift), __funnelshift_l(words_[2], end, shift)}};
  }

 private:
  __device__ static unsigned shift_of(const T* from) {
    return (static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(from)) & 2) * 8;
  }

  unsigned words_[3];
  unsigned first_or_seventh_;
  unsigned last_;
};

}  // namespace opwright::gpu
