// Loads and stores `Floats` in a tensor of any float type and strides. The type is a branch and not
// a template parameter, so a kernel is compiled once for each target and its inputs' types may mix.
#if defined(OPWRIGHT_PORTABLE_CURSOR_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OPWRIGHT_PORTABLE_CURSOR_INL
#undef OPWRIGHT_PORTABLE_CURSOR_INL
#else
#define OPWRIGHT_PORTABLE_CURSOR_INL
#endif

#include "opwright/sdk/portable/elements.hpp"
#include "opwright/sdk/portable/floats-inl.hpp"
#include "opwright/sdk/portable/tiles.hpp"

HWY_BEFORE_NAMESPACE();
namespace opwright::portable::HWY_NAMESPACE {

namespace simd = cpu::HWY_NAMESPACE;

/// One operand within a tile. A *line* is one row, or across rows, kLanes of them side by side.
class Cursor {
 public:
  HWY_ATTR Cursor(const Tile& tile, const Rows& rows, const Operand& operand)
      : dtype_(operand.dtype), streams_(tile.streams) {
    const std::int64_t size = dtype_ == DType::float32 ? 4 : 2;
    first_line_ = operand.data != nullptr
                      ? static_cast<char*>(operand.data) + offset_of(tile, rows, operand) * size
                      : reinterpret_cast<char*>(const_cast<float*>(&operand.constant));
    lane_step_ = tile.is_across_rows ? operand.strides[0] : operand.step;
    element_bytes_ = operand.step * size;
    line_bytes_ = operand.strides[0] * size * (tile.is_across_rows ? kLanes : 1);
    // Across rows, the hardware cannot guess that the next line is wanted.
    ahead_bytes_ = tile.is_across_rows ? line_bytes_ : kPrefetchBytes;
    const std::int64_t batch_bytes = line_bytes_ * batch_lines(tile);
    const bool is_next_batch_near =
        batch_bytes > kPrefetchBytes && batch_bytes <= kLongestCachedLine;
    again_ahead_bytes_ = is_next_batch_near ? batch_bytes : ahead_bytes_;
  }

  HWY_INLINE void go_to(std::int64_t line) { start_ = first_line_ + line * line_bytes_; }

  /// The vector that starts at this element of the line. Lanes from `count` on are not read. While
  /// a line is read again from the cache, memory would be idle, so the next line is asked for.
  HWY_INLINE Floats load(std::int64_t element, int count, bool is_again) const {
    const std::int64_t ahead = is_again ? again_ahead_bytes_ : ahead_bytes_;
    char* const at = start_ + element * element_bytes_;
    if (HWY_LIKELY(lane_step_ == 1 && count == kLanes)) {
      if (dtype_ == DType::float32) return load_whole(reinterpret_cast<float*>(at), ahead);
      if (dtype_ == DType::float16) return load_whole(reinterpret_cast<Half*>(at), ahead);
      return load_whole(reinterpret_cast<BFloat16*>(at), ahead);
    }
    if (lane_step_ == 0) return Floats(read(dtype_, at, 0));
    return load_lanes(dtype_, at, lane_step_, count);
  }

  HWY_INLINE void store(const Floats& value, std::int64_t element, int count) const {
    char* const at = start_ + element * element_bytes_;
    if (HWY_LIKELY(lane_step_ == 1 && count == kLanes)) {
      if (dtype_ == DType::float32) return store_whole(value, reinterpret_cast<float*>(at));
      if (dtype_ == DType::float16) return store_whole(value, reinterpret_cast<Half*>(at));
      return store_whole(without_payloads(value), reinterpret_cast<BFloat16*>(at));
    }
    store_lanes(value, dtype_, at, lane_step_, count);
  }

 private:
  static constexpr std::int64_t kPrefetchBytes = 2048;
  static constexpr std::int64_t kLongestCachedLine = 128 << 10;

  HWY_INLINE static float read(DType dtype, void* at, std::int64_t offset) {
    return with_float_type(dtype, at, [=](auto* data) { return static_cast<float>(data[offset]); });
  }

  // Rounding to bfloat16 could carry a NaN's payload into its sign.
  HWY_INLINE static Floats without_payloads(const Floats& value) {
    return each(
        [](Part x) OPWRIGHT_INLINE { return hn::IfThenElse(hn::IsNaN(x), hn::Set(Tag(), NAN), x); },
        value);
  }

  template <typename T>
  HWY_INLINE Floats load_whole(const T* from, std::int64_t ahead_bytes) const {
    simd::prefetch(reinterpret_cast<const char*>(from), ahead_bytes, kLanes * sizeof(T));
    Floats value;
    for_each_part(
        [&](int i) OPWRIGHT_INLINE { value.parts[i] = simd::load(Tag(), from + i * kPartLanes); });
    return value;
  }

  template <typename T>
  HWY_INLINE void store_whole(const Floats& value, T* to) const {
    const auto store_as = [&](auto count) OPWRIGHT_INLINE {
      for_each_part(
          [&](int i) OPWRIGHT_INLINE { simd::store(value.parts[i], to + i * kPartLanes, count); });
    };
    const bool has_whole_lines =
        kLanes >= simd::kLineElements<T> && are_aligned(simd::kCacheLine, to);
    if (streams_ && has_whole_lines) return store_as(simd::Streamed());
    store_as(simd::Whole());
  }

  // It is pure, so that a stage which ignores an input does not load it.
  [[gnu::noinline, gnu::pure]] HWY_ATTR static Floats load_lanes(DType dtype, void* at,
                                                                 std::int64_t step, int count) {
    return with_float_type(dtype, at, [&](auto* from) HWY_ATTR {
      std::array<float, kLanes> lanes;
      if (step != 1) {
        lanes = {};
        for (int i = 0; i < count; ++i) lanes[i] = static_cast<float>(from[i * step]);
      }
      // Spare lanes repeat the first, since a zero could send a function down its slow path.
      Floats value = static_cast<float>(*from);
      for (int i = 0; i * kPartLanes < count; ++i) {
        const int left = count - i * kPartLanes;
        const Part part = step == 1 ? simd::load(Tag(), from + i * kPartLanes, left)
                                    : hn::LoadU(Tag(), &lanes[i * kPartLanes]);
        value.parts[i] = hn::IfThenElse(hn::FirstN(Tag(), left), part, value.parts[i]);
      }
      return value;
    });
  }

  [[gnu::noinline]] HWY_ATTR static void store_lanes(Floats value, DType dtype, void* at,
                                                     std::int64_t step, int count) {
    if (dtype == DType::bfloat16) value = without_payloads(value);
    with_float_type(dtype, at, [&]<typename T>(T* to) HWY_ATTR {
      std::array<T, kLanes> lanes;
      for (int i = 0; i < count; i += kPartLanes) {
        if (step == 1) {
          simd::store(value.parts[i / kPartLanes], to + i, count - i);
        } else {
          simd::store(value.parts[i / kPartLanes], &lanes[i]);
        }
      }
      for (int i = 0; step != 1 && i < count; ++i) to[i * step] = lanes[i];
    });
  }

  char* first_line_;
  char* start_ = nullptr;
  std::int64_t lane_step_;
  std::int64_t element_bytes_;
  std::int64_t line_bytes_;
  std::int64_t ahead_bytes_;
  std::int64_t again_ahead_bytes_;
  DType dtype_;
  bool streams_;
};

}  // namespace opwright::portable::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
