// What all ways of cropping share. Part of crops.cpp, and included once for each target.
#if defined(OPWRIGHT_CROP_AND_RESIZE_BLEND_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OPWRIGHT_CROP_AND_RESIZE_BLEND_INL
#undef OPWRIGHT_CROP_AND_RESIZE_BLEND_INL
#else
#define OPWRIGHT_CROP_AND_RESIZE_BLEND_INL
#endif

#include <array>

#include <opwright/sdk/cpu/simd-inl.hpp>

#include "cpu/crops.hpp"

HWY_BEFORE_NAMESPACE();
namespace crop_and_resize_op::HWY_NAMESPACE {

using namespace cpu::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<float> kFloats;
inline constexpr std::int64_t kLanes = kLanesOf<decltype(kFloats)>;
using Floats = hn::Vec<decltype(kFloats)>;

struct PatchTaps {
  std::array<Tap, kMaxPatchSide> rows;
  std::array<Tap, kMaxPatchSide> columns;
};

template <typename V>
HWY_INLINE V mix(V a, V b, V fraction) {
  return hn::MulAdd(hn::Sub(b, a), fraction, a);
}

// The four pixels that one sample mixes.
template <typename T>
struct Corners {
  template <typename D, typename Count = Whole>
  HWY_INLINE hn::Vec<D> sample(D d, std::int64_t channel, Count count = {}) const {
    const auto across = [&](const T* row) OPWRIGHT_INLINE {
      return mix(load(d, row + left + channel, count), load(d, row + right + channel, count),
                 hn::Set(d, x_fraction));
    };
    return mix(across(top), across(bottom), hn::Set(d, y_fraction));
  }

  HWY_INLINE void fetch(std::int64_t channel) const {
    for (const T* row : {top, bottom}) {
      prefetch(row, left + channel);
      prefetch(row, right + channel);
    }
  }

  const T* top;
  const T* bottom;
  std::int64_t left;
  std::int64_t right;
  float x_fraction;
  float y_fraction;
};

// In an image whose pixels are `pitch` elements apart.
template <typename T>
HWY_INLINE Corners<T> corners_of(const T* image, std::int64_t width, std::int64_t pitch, Tap y,
                                 Tap x) {
  return {image + y.low * width * pitch,
          image + y.high * width * pitch,
          x.low * pitch,
          x.high * pitch,
          x.fraction,
          y.fraction};
}

// A vector of pieces of kPiece elements, which lie at `address(0)`, `address(1)` and so on. On many
// CPUs this is several times faster than the gather instruction.
template <std::int64_t kPiece, int kFirst = 0, typename D, typename Address>
HWY_INLINE hn::Vec<D> load_pieces(D d, Address address) {
  if constexpr (kLanesOf<D> == kPiece) {
    return load(d, address(kFirst));
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_pieces<kPiece, kFirst + kLanesOf<D> / kPiece / 2>(half, address),
                       load_pieces<kPiece, kFirst>(half, address));
  }
}

template <std::int64_t kPiece, int kFirst = 0, typename V, typename Address>
HWY_INLINE void store_pieces(V value, Address address) {
  using D = hn::DFromV<V>;
  if constexpr (kLanesOf<D> == kPiece) {
    store(value, address(kFirst));
  } else {
    const hn::Half<D> half;
    store_pieces<kPiece, kFirst>(hn::LowerHalf(half, value), address);
    store_pieces<kPiece, kFirst + kLanesOf<D> / kPiece / 2>(hn::UpperHalf(half, value), address);
  }
}

}  // namespace crop_and_resize_op::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
