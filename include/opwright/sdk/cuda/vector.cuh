// Elements as the GPU moves them: up to 16 bytes at a time.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "opwright/dtype.hpp"
#include "opwright/sdk/cuda/launch.cuh"
#include "opwright/sdk/math.hpp"

namespace opwright::gpu {

template <typename To, typename From>
__device__ To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

/// `condition ? a : b` picks between addresses, which forces both out of registers.
template <typename T>
__device__ T select(bool condition, T a, T b) {
  if (condition) b = a;
  return b;
}

/// `pointer + elements`, as one addition. Left to itself in an unrolled loop, the compiler rebuilds
/// every address from its indices, at five instructions each.
template <typename T>
__device__ T* advanced(T* pointer, std::int64_t elements) {
  pointer += elements;
  asm("" : "+l"(pointer));
  return pointer;
}

/// `value`, worked out here. The compiler would put that off until its use, which may be urgent.
template <typename T>
__device__ T settled(T value) {
  if constexpr (sizeof(T) == 8) {
    asm volatile("" : "+l"(value));
  } else {
    asm volatile("" : "+r"(value));
  }
  return value;
}

/// Starts bringing an element into L1.
__device__ inline void prefetch(const void* global) {
  asm volatile("prefetch.global.L1 [%0];" : : "l"(global));
}

/// Another lane's value, of any size. The whole warp calls it.
template <typename T>
__device__ T shuffle(T value, int lane) {
  unsigned words[ceil_div(sizeof(T), sizeof(unsigned))] = {};
  memcpy(words, &value, sizeof(T));
#pragma unroll
  for (unsigned& word : words) word = __shfl_sync(kAllLanes, word, lane);
  memcpy(&value, words, sizeof(T));
  return value;
}

/// The type that arithmetic on T is done in.
template <typename T>
using Widened = std::conditional_t<std::is_integral_v<T>, T, float>;

template <typename T>
__device__ Widened<T> widen(T value) {
  if constexpr (std::is_same_v<T, Half>) {
    return __half2float(__ushort_as_half(value.bits));
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return __uint_as_float(unsigned{value.bits} << 16);
  } else {
    return value;
  }
}

/// Rounds to nearest even.
template <typename T>
__device__ T narrow(Widened<T> value) {
  if constexpr (std::is_same_v<T, Half>) {
    return bit_cast<T>(__half_as_ushort(__float2half_rn(value)));
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return bit_cast<T>(__bfloat16_as_ushort(__float2bfloat16_rn(value)));
  } else {
    return value;
  }
}

template <typename T>
inline constexpr int kVectorSize = kVectorBytes / sizeof(T);

/// N elements, kept packed in 32-bit registers.
template <typename T, int N = kVectorSize<T>>
struct alignas(sizeof(T) * N < 4 ? 4 : sizeof(T) * N) Vector {
  static constexpr int kBytes = sizeof(T) * N;
  using Word = std::uint32_t;
  /// In memory. A lone 16-bit element still gets a whole register, since packing two into one
  /// would wait for the first before the second is asked for.
  using Stored = std::conditional_t<
      kBytes == 2, std::uint16_t,
      std::conditional_t<kBytes == 4, Word, std::conditional_t<kBytes == 8, uint2, uint4>>>;

  /// These three are for global memory.
  __device__ static Vector load(const T* from) {
    __builtin_assume(__isGlobal(from));
    return unpack(*reinterpret_cast<const Stored*>(from));
  }
  /// Tells L2 that this is the first thing to evict, which keeps outputs there for the next kernel.
  __device__ static Vector load_once(const T* from) {
    return unpack(__ldcs(reinterpret_cast<const Stored*>(from)));
  }
  __device__ void store(T* to) const {
    __builtin_assume(__isGlobal(to));
    if constexpr (kBytes == 2) {
      *reinterpret_cast<Stored*>(to) = static_cast<Stored>(words[0]);
    } else {
      *reinterpret_cast<Stored*>(to) = bit_cast<Stored>(words);
    }
  }

  /// The vector of `element(0)` to `element(N - 1)`.
  template <typename Element>
  __device__ static Vector of(Element element) {
    T elements[N];
#pragma unroll
    for (int lane = 0; lane < N; ++lane) elements[lane] = element(lane);
    return unpack(bit_cast<Stored>(elements));
  }

  /// The same from wide values, which are rounded two to an instruction.
  template <typename Value>
  __device__ static Vector rounded(Value value) {
    if constexpr (sizeof(T) == 2 && N > 1) {
      Vector vector;
#pragma unroll
      for (int pair = 0; pair < N / 2; ++pair) {
        const float2 wide{value(2 * pair), value(2 * pair + 1)};
        vector.words[pair] = std::is_same_v<T, Half> ? bit_cast<Word>(__float22half2_rn(wide))
                                                     : bit_cast<Word>(__float22bfloat162_rn(wide));
      }
      return vector;
    } else {
      return of([&](int lane) { return narrow<T>(value(lane)); });
    }
  }

  __device__ T element(int lane) const {
    if constexpr (sizeof(T) == 2) {
      return bit_cast<T>(static_cast<std::uint16_t>(words[lane / 2] >> (lane % 2 * 16)));
    } else if constexpr (sizeof(T) == 4) {
      return bit_cast<T>(words[lane]);
    } else {
      return bit_cast<T>(uint2{words[2 * lane], words[2 * lane + 1]});
    }
  }

  __device__ Widened<T> operator[](int lane) const { return widen(element(lane)); }

  __device__ static Vector unpack(Stored stored) {
    if constexpr (kBytes == 2) {
      return {{stored}};
    } else {
      return bit_cast<Vector>(stored);
    }
  }

  Word words[ceil_div(kBytes, sizeof(Word))];
};

/// One element of a float tensor whose type is known only at run time. Loading is apart from
/// converting, and neither branches, so that several loads can be in flight.
class AnyFloat {
 public:
  AnyFloat() = default;
  /// If `tensor` is null, `dtype` must be float32, and the value is `otherwise`.
  __device__ AnyFloat(const void* tensor, DType dtype, std::int64_t index, float otherwise = 0)
      : dtype_(dtype) {
    const auto* halves = static_cast<const std::uint16_t*>(tensor);
    const int is_wide = dtype == DType::float32;
    low_ = tensor != nullptr ? halves[index << is_wide] : __float_as_uint(otherwise) & 0xffff;
    high_ =
        tensor != nullptr ? halves[(index << is_wide) + is_wide] : __float_as_uint(otherwise) >> 16;
  }

  __device__ float value() const {
    const unsigned low = dtype_ == DType::float32 ? low_ : 0;
    return select(dtype_ == DType::float16, widen(bit_cast<Half>(static_cast<std::uint16_t>(low_))),
                  __uint_as_float(high_ << 16 | low));
  }

 private:
  DType dtype_;
  unsigned low_;
  unsigned high_;
};

}  // namespace opwright::gpu
