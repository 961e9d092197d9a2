// The innermost matrix product. Part of tiles.cpp, and included once for each target.
#if defined(OPWRIGHT_DEFORMABLE_CONVOLUTION_PRODUCT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OPWRIGHT_DEFORMABLE_CONVOLUTION_PRODUCT_INL
#undef OPWRIGHT_DEFORMABLE_CONVOLUTION_PRODUCT_INL
#else
#define OPWRIGHT_DEFORMABLE_CONVOLUTION_PRODUCT_INL
#endif

#include <opwright/sdk/cpu/simd-inl.hpp>

#include "cpu/tiles.hpp"

HWY_BEFORE_NAMESPACE();
namespace deformable_convolution_op::HWY_NAMESPACE {

using namespace opwright::cpu::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<float> kFloats;
inline constexpr std::int64_t kLanes = kLanesOf<decltype(kFloats)>;

/// A row-major matrix.
template <typename T>
struct Matrix {
  Matrix from(std::int64_t row, std::int64_t column) const {
    return {data + row * pitch + column, pitch};
  }

  T* data;
  std::int64_t pitch;
};

// Keeps kSiteRun x kVectors vectors of sums in registers. They start from zero, which keeps the
// rounding errors of a long sum small.
template <int kVectors>
HWY_NOINLINE void multiply_strip(Matrix<const float> samples, Matrix<const float> weights,
                                 std::int64_t sites, std::int64_t depth, Matrix<float> sums) {
  for (std::int64_t first = 0; first < sites; first += kSiteRun) {
    hn::Vec<decltype(kFloats)> held[kSiteRun][kVectors];
    HWY_UNROLL(24)
    for (int i = 0; i < kSiteRun * kVectors; ++i)
      held[i / kVectors][i % kVectors] = hn::Zero(kFloats);
    const float* run = samples.from(first, 0).data;
    for (std::int64_t k = 0; k < depth; ++k) {
      const float* row = weights.from(k, 0).data;
      HWY_UNROLL(6)
      for (int site = 0; site < kSiteRun; ++site) {
        const auto sample = hn::Set(kFloats, run[site * samples.pitch + k]);
        HWY_UNROLL(4)
        for (int v = 0; v < kVectors; ++v)
          held[site][v] = hn::MulAdd(sample, hn::LoadU(kFloats, row + v * kLanes), held[site][v]);
      }
    }
    HWY_UNROLL(24)
    for (int i = 0; i < kSiteRun * kVectors; ++i) {
      float* sum = sums.from(first + i / kVectors, i % kVectors * kLanes).data;
      hn::StoreU(hn::Add(hn::LoadU(kFloats, sum), held[i / kVectors][i % kVectors]), kFloats, sum);
    }
  }
}

/// Adds (sites, depth) times (depth, outputs) to `sums`, in whole runs of sites and whole vectors.
HWY_INLINE void multiply_add(Matrix<const float> samples, Matrix<const float> weights,
                             std::int64_t sites, std::int64_t depth, std::int64_t outputs,
                             Matrix<float> sums) {
  constexpr int kMostVectors = HWY_REGISTERS >= 32 ? 4 : 2;
  // L1 holds this many rows of a panel.
  constexpr std::int64_t kDepth = 96;
  const cpu::Pieces pieces(depth, kDepth);
  for (std::int64_t piece = 0; piece < pieces.count(); ++piece) {
    const cpu::Range part = pieces[piece];
    for (std::int64_t i = 0; i < outputs;) {
      const std::int64_t left = ceil_div(outputs - i, kLanes);
      const std::int64_t vectors =
          left >= kMostVectors ? kMostVectors : std::min<std::int64_t>(left, 2);
      const auto strip = vectors == kMostVectors ? multiply_strip<kMostVectors>
                         : vectors == 2          ? multiply_strip<2>
                                                 : multiply_strip<1>;
      strip(samples.from(0, part.first), weights.from(part.first, i), sites, part.count,
            sums.from(0, i));
      i += vectors * kLanes;
    }
  }
}

}  // namespace deformable_convolution_op::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
