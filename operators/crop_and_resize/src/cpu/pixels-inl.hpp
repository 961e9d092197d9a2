// Direct crops with channels last, where vectors run along the channels. Part of crops.cpp, and
// included once for each target.
#if defined(OPWRIGHT_CROP_AND_RESIZE_PIXELS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OPWRIGHT_CROP_AND_RESIZE_PIXELS_INL
#undef OPWRIGHT_CROP_AND_RESIZE_PIXELS_INL
#else
#define OPWRIGHT_CROP_AND_RESIZE_PIXELS_INL
#endif

#include <algorithm>

#include "cpu/blend-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace crop_and_resize_op::HWY_NAMESPACE {

template <typename T>
HWY_NOINLINE void crop_pixels(const Problem& problem, const Patch& patch, const PatchTaps& taps,
                              const T* maps, T* crops, Stores stores) {
  const std::int64_t pitch = problem.pitch;
  const std::int64_t channels = problem.channels;
  const std::int64_t width = problem.width;
  const std::int64_t columns = patch.columns.count;
  const T* image = maps + patch.box / problem.boxes * problem.image_pixels() * pitch;
  // In samples, for prefetching.
  const std::int64_t ahead = std::min(ceil_div(16 * kLineElements<T>, channels), columns);
  const T* image_end = image + (problem.image_pixels() - 1) * pitch + channels;
  for (std::int64_t row = 0; row < patch.rows.count; ++row) {
    const Tap y = taps.rows[row];
    const Tap next_y = taps.rows[std::min(row + 1, patch.rows.count - 1)];
    const std::int64_t crop_row = patch.box * problem.crop_height + patch.rows.first + row;
    T* to = crops + (crop_row * problem.crop_width + patch.columns.first) * pitch;
    for (std::int64_t column = 0; column < columns; ++column, to += pitch) {
      const Tap x = taps.columns[column];
      if (!y.is_inside() || !x.is_inside()) {
        std::fill_n(to, channels, T{});
        continue;
      }
      const Corners corners = corners_of(image, width, pitch, y, x);
      const bool wraps = column + ahead >= columns;
      const Tap later_x = taps.columns[column + ahead - (wraps ? columns : 0)];
      const Corners later =
          corners_of(image, width, pitch, wraps && next_y.is_inside() ? next_y : y,
                     later_x.is_inside() ? later_x : x);
      for_each_vector(
          kFloats, channels, stores, to, [&](std::int64_t channel, auto count) OPWRIGHT_INLINE {
            if (channel % kLineElements<T> < kLanes) later.fetch(channel);
            if constexpr (kIsWhole<decltype(count)>) {
              store(corners.sample(kFloats, channel), to + channel, count);
            } else {
              // A partial vector is slow. Loads may run on to the end of the image, and stores over
              // pixels that are still to be written, but not over padding.
              const bool fits = image_end - (corners.bottom + corners.right + channel) >= kLanes;
              const bool runs_on = pitch == channels && channel + count == channels;
              store(
                  fits ? corners.sample(kFloats, channel) : corners.sample(kFloats, channel, count),
                  to + channel, runs_on ? (columns - column) * pitch - channel : count);
            }
          });
    }
  }
}

}  // namespace crop_and_resize_op::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
