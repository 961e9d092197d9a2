// The matrix product of both strategies. Highway includes this once for each target.
#if defined(OPWRIGHT_DEFORMABLE_CONVOLUTION_PRODUCT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OPWRIGHT_DEFORMABLE_CONVOLUTION_PRODUCT_INL
#undef OPWRIGHT_DEFORMABLE_CONVOLUTION_PRODUCT_INL
#else
#define OPWRIGHT_DEFORMABLE_CONVOLUTION_PRODUCT_INL
#endif

#include <opwright/sdk/cpu/simd-inl.hpp>

#include "cpu/tile.hpp"

HWY_BEFORE_NAMESPACE();
namespace deformable_convolution_op::HWY_NAMESPACE {

using namespace opwright::cpu::HWY_NAMESPACE;

/// A row-major matrix.
template <typename T>
struct Matrix {
  Matrix from(std::int64_t row, std::int64_t column) const {
    return {data + row * pitch + column, pitch};
  }

  T* data;
  std::int64_t pitch;
};

/// Adds (rows, depth) times (depth, columns) to `sums`.
class Product {
 public:
  /// It makes whole vectors of columns.
  HWY_INLINE void add_to(Matrix<float> sums, std::int64_t rows, std::int64_t columns) const {
    constexpr int kMostVectors = HWY_REGISTERS >= 32 ? 4 : 2;
    std::int64_t column = 0;
    for (; columns - column > (kMostVectors - 1) * kLanes; column += kMostVectors * kLanes)
      add_strip<kMostVectors>(sums, {0, rows}, column);
    if (kMostVectors > 2 && columns - column > 2 * kLanes)
      return add_strip<3>(sums, {0, rows}, column);
    if (columns - column > kLanes) return add_strip<2>(sums, {0, rows}, column);
    if (columns > column) add_strip<1>(sums, {0, rows}, column);
  }

  Matrix<const float> left;
  Matrix<const float> right;
  std::int64_t depth;
  /// Whether `left` is likely not to be in the nearest caches.
  bool prefetches;

 private:
  static constexpr hn::ScalableTag<float> kFloats{};
  static constexpr std::int64_t kLanes = kLanesOf<decltype(kFloats)>;

  template <int kVectors, int kRows = kRowRun>
  HWY_INLINE void add_strip(Matrix<float> sums, cpu::Range rows, std::int64_t column) const {
    const std::int64_t rest = rows.count % kRows;
    if (rows.count >= kRows)
      add_runs<kVectors, kRows>(sums, {rows.first, rows.count - rest}, column);
    if constexpr (kRows > 1)
      add_strip<kVectors, std::max(kRows - 2, 1)>(sums, {rows.end() - rest, rest}, column);
  }

  // Keeps kRows x kVectors vectors of sums in registers. They start from zero, which keeps the
  // rounding errors of a long sum small.
  template <int kVectors, int kRows>
  HWY_NOINLINE void add_runs(Matrix<float> sums, cpu::Range rows, std::int64_t column) const {
    for (std::int64_t first = rows.first; first < rows.end(); first += kRows) {
      hn::Vec<decltype(kFloats)> held[kRows][kVectors];
      HWY_UNROLL(24)
      for (int i = 0; i < kRows * kVectors; ++i)
        held[i / kVectors][i % kVectors] = hn::Zero(kFloats);
      const float* run = left.from(first, 0).data;
      for (int row = kRows; prefetches && row < 2 * kRows; ++row)
        prefetch(run, row * left.pitch, depth);
      for (std::int64_t k = 0; k < depth; ++k) {
        const float* vectors = right.from(k, column).data;
        HWY_UNROLL(6)
        for (int row = 0; row < kRows; ++row) {
          const auto factor = hn::Set(kFloats, run[row * left.pitch + k]);
          HWY_UNROLL(4)
          for (int v = 0; v < kVectors; ++v)
            held[row][v] =
                hn::MulAdd(factor, hn::LoadU(kFloats, vectors + v * kLanes), held[row][v]);
        }
      }
      HWY_UNROLL(24)
      for (int i = 0; i < kRows * kVectors; ++i) {
        float* sum = sums.from(first + i / kVectors, column + i % kVectors * kLanes).data;
        hn::StoreU(hn::Add(hn::LoadU(kFloats, sum), held[i / kVectors][i % kVectors]), kFloats,
                   sum);
      }
    }
  }
};

}  // namespace deformable_convolution_op::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
