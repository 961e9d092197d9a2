// Reading the pixels of a Footprint, a vector of channels at a time. Highway includes this once for
// each target.
#if defined(OPWRIGHT_SDK_CPU_BILINEAR_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OPWRIGHT_SDK_CPU_BILINEAR_INL
#undef OPWRIGHT_SDK_CPU_BILINEAR_INL
#else
#define OPWRIGHT_SDK_CPU_BILINEAR_INL
#endif

#include "opwright/sdk/bilinear.hpp"
#include "opwright/sdk/cpu/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace opwright::cpu::HWY_NAMESPACE {

/// The weighted sum of the corners. The pixel with the index i starts at `image + i * stride`.
template <typename D, typename T, typename Count = Whole>
HWY_INLINE hn::Vec<D> blend(D d, const Footprint& footprint, const T* image, std::int64_t stride,
                            Count count = {}) {
  hn::Vec<D> sum = hn::Zero(d);
  if (!footprint.indices.is_inside()) return sum;
  HWY_UNROLL(4)
  for (int corner = 0; corner < 4; ++corner) {
    const T* pixel = image + footprint.indices.of[corner] * stride;
    sum = hn::MulAdd(hn::Set(d, footprint.weights.of[corner]), load(d, pixel, count), sum);
  }
  return sum;
}

}  // namespace opwright::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
