// Transposing a matrix of floats of any type. Highway includes this once for each target.
#if defined(OPWRIGHT_SDK_CPU_TRANSPOSE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OPWRIGHT_SDK_CPU_TRANSPOSE_INL
#undef OPWRIGHT_SDK_CPU_TRANSPOSE_INL
#else
#define OPWRIGHT_SDK_CPU_TRANSPOSE_INL
#endif

#include "opwright/sdk/cpu/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace opwright::cpu::HWY_NAMESPACE {

/// Sets `to[column * to_stride + row]` to `from[row * from_stride + column]`, and converts it.
template <typename From, typename To>
HWY_NOINLINE void transpose(const From* from, std::int64_t from_stride, std::int64_t rows,
                            std::int64_t columns, To* to, std::int64_t to_stride) {
  constexpr hn::FixedTag<float, 4> kFour;
  constexpr hn::CappedTag<float, 1> kOne;
  const auto copy_square = [&](std::int64_t row, std::int64_t column) OPWRIGHT_INLINE {
    const auto line = [&](int i) OPWRIGHT_INLINE {
      return load(kFour, from + (row + i) * from_stride + column);
    };
    const auto even_lower = hn::InterleaveLower(kFour, line(0), line(2));
    const auto even_upper = hn::InterleaveUpper(kFour, line(0), line(2));
    const auto odd_lower = hn::InterleaveLower(kFour, line(1), line(3));
    const auto odd_upper = hn::InterleaveUpper(kFour, line(1), line(3));
    To* corner = to + column * to_stride + row;
    store(hn::InterleaveLower(kFour, even_lower, odd_lower), corner);
    store(hn::InterleaveUpper(kFour, even_lower, odd_lower), corner + to_stride);
    store(hn::InterleaveLower(kFour, even_upper, odd_upper), corner + 2 * to_stride);
    store(hn::InterleaveUpper(kFour, even_upper, odd_upper), corner + 3 * to_stride);
  };
  if (rows < 4 || columns < 4) {
    for (std::int64_t column = 0; column < columns; ++column) {
      for (std::int64_t row = 0; row < rows; ++row)
        store(load(kOne, from + row * from_stride + column), to + column * to_stride + row);
    }
    return;
  }
  // The last square along each axis overlaps the one before it, so that all are whole.
  for (std::int64_t column = 0; column < columns; column += 4) {
    for (std::int64_t row = 0; row < rows; row += 4)
      copy_square(std::min(row, rows - 4), std::min(column, columns - 4));
  }
}

/// Copies some pixels of one image from (channels, pixels) to (pixels, channels).
template <typename T>
HWY_INLINE void to_channels_last(const T* from, std::int64_t channels, std::int64_t pixels,
                                 Range part, T* to) {
  // Planes often map to the same cache sets, so only a few are read at a time.
  constexpr std::int64_t kPlanes = 16;
  for (std::int64_t first = 0; first < channels; first += kPlanes) {
    const std::int64_t count = std::min(kPlanes, channels - first);
    for (std::int64_t next = first + kPlanes; next < std::min(first + 2 * kPlanes, channels);
         ++next)
      prefetch(from, next * pixels + part.first, part.count);
    transpose(from + first * pixels + part.first, pixels, count, part.count,
              to + part.first * channels + first, channels);
  }
}

}  // namespace opwright::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
