// Bilinear sampling on a CPU. Footprints are found a vector of samples at a time, and pixels are
// read a vector of channels at a time. Highway includes this once for each target.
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

using Coordinates = hn::Vec<hn::ScalableTag<float>>;
using Integers = hn::Vec<hn::ScalableTag<std::int32_t>>;

/// A PixelGrid with a step of 1 in each lane.
struct PixelGrids {
  Integers height;
  Integers width;
  Integers origin;
};

/// One sample's pixels and weights, ready to be blended.
template <typename D, typename T>
struct Corners {
  /// The sample's channels from `first` on.
  template <typename Count = Whole>
  HWY_INLINE hn::Vec<D> blend(std::int64_t first, Count count = {}) const {
    auto sum = hn::Mul(weights[0], load(D(), pixels[0] + first, count));
    HWY_UNROLL(3)
    for (int i = 1; i < 4; ++i)
      sum = hn::MulAdd(weights[i], load(D(), pixels[i] + first, count), sum);
    return hn::And(sum, inside);
  }

  const T* pixels[4];
  hn::Vec<D> weights[4];
  /// All bits are set, or none. A branch would be mispredicted all along the border.
  hn::Vec<D> inside;
};

/// What `footprint_at` gives for each of many samples, to the bit.
template <std::int64_t kCapacity>
class Footprints {
 public:
  static_assert(kCapacity % kMaxLanes == 0);

  /// Sets a vector of them, from `first` on.
  HWY_INLINE void set(std::int64_t first, const PixelGrids& grids, Coordinates y, Coordinates x,
                      Coordinates scale) {
    const auto is_inside = hn::And(hn::And(is_near(y, grids.height), is_near(x, grids.width)),
                                   hn::RebindMask(kFloats, hn::Gt(grids.height, hn::Zero(kInts))));
    const Neighbours rows = neighbours_of(hn::IfThenElseZero(is_inside, y), grids.height);
    const Neighbours columns = neighbours_of(hn::IfThenElseZero(is_inside, x), grids.width);
    HWY_UNROLL(4)
    for (int corner = 0; corner < 4; ++corner) {
      const auto line = hn::MulAdd(rows.indices[corner / 2], grids.width, grids.origin);
      const auto index = hn::Add(line, columns.indices[corner % 2]);
      hn::StoreU(hn::IfThenElseZero(hn::RebindMask(kInts, is_inside), index), kInts,
                 indices_[corner] + first);
      hn::StoreU(hn::Mul(hn::Mul(rows.weights[corner / 2], scale), columns.weights[corner % 2]),
                 kFloats, weights_[corner] + first);
    }
    hn::StoreU(hn::VecFromMask(kFloats, is_inside), kFloats, inside_ + first);
  }

  /// The pixel with the index i starts at `image + i * stride`. A sample outside the image reads
  /// pixel 0, so that must exist.
  template <typename D, typename T>
  HWY_INLINE Corners<D, T> corners(D d, std::int64_t sample, const T* image,
                                   std::int64_t stride) const {
    Corners<D, T> found;
    HWY_UNROLL(4)
    for (int corner = 0; corner < 4; ++corner) {
      found.pixels[corner] = image + indices_[corner][sample] * stride;
      found.weights[corner] = hn::Set(d, weights_[corner][sample]);
    }
    found.inside = hn::Set(d, inside_[sample]);
    return found;
  }

 private:
  static constexpr hn::ScalableTag<float> kFloats{};
  static constexpr hn::ScalableTag<std::int32_t> kInts{};

  struct Neighbours {
    Integers indices[2];
    Coordinates weights[2];
  };

  static HWY_INLINE auto is_near(Coordinates position, Integers extent) {
    return hn::And(hn::Gt(position, hn::Set(kFloats, -1)),
                   hn::Lt(position, hn::ConvertTo(kFloats, extent)));
  }

  static HWY_INLINE Neighbours neighbours_of(Coordinates position, Integers extent) {
    const auto before = hn::Floor(position);
    const auto past = hn::Sub(position, before);
    const auto rest = hn::Sub(hn::Set(kFloats, 1), past);
    const auto low = hn::ConvertInRangeTo(kInts, before);
    const auto high = hn::Add(low, hn::Set(kInts, 1));
    const auto lacks_low = hn::Lt(low, hn::Zero(kInts));
    const auto lacks_high = hn::Eq(high, extent);
    const auto is_at_border = hn::RebindMask(kFloats, hn::Or(lacks_low, lacks_high));
    const auto halved = hn::Mul(hn::IfThenElse(hn::RebindMask(kFloats, lacks_low), past, rest),
                                hn::Set(kFloats, 0.5F));
    return {
        {hn::IfThenZeroElse(lacks_low, low), hn::IfThenElse(lacks_high, low, high)},
        {hn::IfThenElse(is_at_border, halved, rest), hn::IfThenElse(is_at_border, halved, past)}};
  }

  alignas(kCacheLine) std::int32_t indices_[4][kCapacity];
  float weights_[4][kCapacity];
  float inside_[kCapacity];
};

/// Calls `body(d)` with the narrowest vectors that hold so many channels, or else the widest. Wider
/// ones would straddle cache lines for nothing.
template <typename Body>
HWY_INLINE void with_lanes_for(std::int64_t channels, Body body) {
  if (channels == 1) return body(hn::CappedTag<float, 1>());
  if (channels <= 4) return body(hn::CappedTag<float, 4>());
  if (channels <= 8) return body(hn::CappedTag<float, 8>());
  body(hn::ScalableTag<float>());
}

}  // namespace opwright::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
