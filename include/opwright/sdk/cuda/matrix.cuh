// Matrix products on tensor cores, for kernels that make an operand themselves in shared memory.
#pragma once

#include "opwright/sdk/cuda/async_copy.cuh"

namespace opwright::gpu {

/// An operand in shared memory has rows of this many vectors, which are permuted within each row
/// to avoid bank conflicts. The permutation repeats every 8 rows, so a writer or a reader works out
/// its address once, and moves on by multiples of 8 rows.
inline constexpr int kOperandVectors = 8;
inline constexpr int kOperandRowBytes = kOperandVectors * kVectorBytes;

namespace detail {
__device__ inline unsigned address_of_row(const void* operand, unsigned row) {
  return static_cast<unsigned>(__cvta_generic_to_shared(operand)) + row * kOperandRowBytes;
}
}  // namespace detail

/// Writes one vector of some rows of an operand.
template <typename T>
class OperandWriter {
 public:
  __device__ OperandWriter(const void* operand, unsigned row, unsigned vector)
      : address_(
            settled(detail::address_of_row(operand, row) + (vector ^ row % 8) * kVectorBytes)) {}

  __device__ void store(int rows_on, const Vector<T>& value) const {
    *static_cast<Vector<T>*>(__cvta_shared_to_generic(address_ + rows_on * kOperandRowBytes)) =
        value;
  }

  /// As `gpu::copy_async`, but L2 keeps the source, which other blocks will read too.
  __device__ void copy_async(int rows_on, const T* from) const {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                 :
                 : "r"(address_ + rows_on * kOperandRowBytes), "l"(from));
#else
    store(rows_on, Vector<T>::load(from));
#endif
  }

 private:
  unsigned address_;
};

inline constexpr int kFragmentRows = 16;
inline constexpr int kFragmentVectors = 2;

enum class Operand : std::uint8_t { left, right };

/// Part of an operand, spread over a warp in the order that tensor cores need for its side.
template <typename T, Operand kSide>
struct Fragment {
  /// Which word has a lane's share of the rows from 8 * `half` on, in that vector.
  __device__ static constexpr int word_of(int half, int vector) {
    return kSide == Operand::left ? half + 2 * vector : 2 * half + vector;
  }

  /// Of eight rows of one vector, lane l has word l % 4 of row l / 4.
  unsigned words[4];
};

template <typename T>
using LeftFragment = Fragment<T, Operand::left>;
template <typename T>
using RightFragment = Fragment<T, Operand::right>;

/// Reads the fragments of an operand, from `row` on. The whole warp uses it.
template <typename T, Operand kSide>
class OperandReader {
 public:
  __device__ OperandReader(const void* operand, unsigned row) {
    // Each group of eight lanes names the rows of one word.
    const unsigned word = threadIdx.x % kWarpSize / 8;
    const unsigned half = kSide == Operand::left ? word % 2 : word / 2;
    const unsigned vector = kSide == Operand::left ? word / 2 : word % 2;
    row_address_ = settled(detail::address_of_row(operand, row + 8 * half + threadIdx.x % 8));
    permutation_ = settled((vector ^ threadIdx.x % 8) * kVectorBytes);
  }

  /// `vector` is even.
  __device__ Fragment<T, kSide> load(int rows_on, int vector) const {
    Fragment<T, kSide> loaded;
    unsigned* words = loaded.words;
    asm volatile(
        "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
        : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
        : "r"(row_address_ + (permutation_ ^ vector * kVectorBytes) + rows_on * kOperandRowBytes)
        : "memory");
    return loaded;
  }

 private:
  unsigned row_address_;
  unsigned permutation_;
};

/// 16 x 16 sums in float32, spread over a warp.
struct Sums {
  static constexpr int kPerLane = 8;

  __device__ static int row_of(int index) {
    return threadIdx.x % kWarpSize / 4 + index / 2 % 2 * 8;
  }
  __device__ static int column_of(int index) {
    return threadIdx.x % 4 * 2 + index % 2 + index / 4 * 8;
  }

  float values[kPerLane] = {};
};

namespace detail {

#define OPWRIGHT_MMA(instruction)                                                    \
  asm(instruction " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])                       \
      : "r"(a.words[0]), "r"(a.words[1]), "r"(a.words[2]), "r"(a.words[3]),          \
        "r"(b.words[b.word_of(half, 0)]), "r"(b.words[b.word_of(half, 1)]))

// float32 operands are cut to TF32 here.
template <typename T>
__device__ void multiply_on_tensor_cores(Sums& sums, const LeftFragment<T>& a,
                                         const RightFragment<T>& b) {
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    float* sum = sums.values + 4 * half;
    if constexpr (std::is_same_v<T, Half>) {
      OPWRIGHT_MMA("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32");
    } else if constexpr (std::is_same_v<T, BFloat16>) {
      OPWRIGHT_MMA("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32");
    } else {
      OPWRIGHT_MMA("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32");
    }
  }
}

#undef OPWRIGHT_MMA

// What cutting to TF32 loses.
template <Operand kSide>
__device__ Fragment<float, kSide> remainder_of(Fragment<float, kSide> fragment) {
#pragma unroll
  for (unsigned& word : fragment.words) {
    word = __float_as_uint(__uint_as_float(word) - __uint_as_float(word & 0xffffe000));
  }
  return fragment;
}

// Turing's tensor cores take only float16, and half as much of it at a time.
template <typename T>
__device__ void multiply_on_turing(Sums& sums, const LeftFragment<T>& a,
                                   const RightFragment<T>& b) {
  using Word = Vector<T, 4 / sizeof(T)>;
#pragma unroll
  for (int vector = 0; vector < kFragmentVectors; ++vector) {
    if constexpr (std::is_same_v<T, Half>) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        float* sum = sums.values + 4 * half;
        asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"
            " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
            : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
            : "r"(a.words[a.word_of(0, vector)]), "r"(a.words[a.word_of(1, vector)]),
              "r"(b.words[b.word_of(half, vector)]));
      }
    } else {
#pragma unroll 1
      for (int word = 0; word < 4; ++word) {
#pragma unroll
        for (int i = 0; i < Sums::kPerLane; ++i) {
          const Word left{
              {shuffle(a.words[a.word_of(i / 2 % 2, vector)], Sums::row_of(0) * 4 + word)}};
          const Word right{
              {shuffle(b.words[b.word_of(i / 4, vector)], Sums::column_of(i % 2) * 4 + word)}};
#pragma unroll
          for (int k = 0; k < 4 / sizeof(T); ++k) sums.values[i] += left[k] * right[k];
        }
      }
    }
  }
}

}  // namespace detail

/// Adds the product of `a` and the transpose of `b`. The whole warp calls it.
///
/// float32 takes three TF32 products, which keep about 21 bits and turn an infinity into NaN.
/// Tensor cores round sums towards zero, so add up a long float32 product in short parts.
template <typename T>
__device__ void multiply_add(Sums& sums, const LeftFragment<T>& a, const RightFragment<T>& b) {
#if __CUDA_ARCH__ >= 800
  if constexpr (std::is_same_v<T, float>) {
    detail::multiply_on_tensor_cores(sums, detail::remainder_of(a), b);
    detail::multiply_on_tensor_cores(sums, a, detail::remainder_of(b));
  }
  detail::multiply_on_tensor_cores(sums, a, b);
#else
  detail::multiply_on_turing(sums, a, b);
#endif
}

}  // namespace opwright::gpu
