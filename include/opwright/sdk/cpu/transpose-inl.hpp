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

namespace transposing {

/// Four elements for each 128-bit block of the vector, from places `stride` apart.
template <typename D, typename T>
HWY_INLINE hn::Vec<D> load_blocks(D d, const T* from, std::int64_t stride) {
  if constexpr (kLanesOf<D> == 4) {
    return load(d, from);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks(half, from + kLanesOf<D> / 8 * stride, stride),
                       load_blocks(half, from, stride));
  }
}

/// Takes a vector of rows by four columns at a time, in the widest vectors that the rows fill.
template <typename D, typename From, typename To>
HWY_INLINE void in_blocks(D d, const From* from, std::int64_t from_stride, std::int64_t rows,
                          std::int64_t columns, To* to, std::int64_t to_stride) {
  constexpr std::int64_t kRows = kLanesOf<D>;
  if constexpr (kRows > 4) {
    if (rows < kRows)
      return in_blocks(hn::Half<D>(), from, from_stride, rows, columns, to, to_stride);
  }
  const auto copy = [&](std::int64_t row, std::int64_t column) OPWRIGHT_INLINE {
    const auto lines = [&](int i) OPWRIGHT_INLINE {
      return load_blocks(d, from + (row + i) * from_stride + column, 4 * from_stride);
    };
    const auto even_lower = hn::InterleaveLower(d, lines(0), lines(2));
    const auto even_upper = hn::InterleaveUpper(d, lines(0), lines(2));
    const auto odd_lower = hn::InterleaveLower(d, lines(1), lines(3));
    const auto odd_upper = hn::InterleaveUpper(d, lines(1), lines(3));
    To* corner = to + column * to_stride + row;
    store(hn::InterleaveLower(d, even_lower, odd_lower), corner);
    store(hn::InterleaveUpper(d, even_lower, odd_lower), corner + to_stride);
    store(hn::InterleaveLower(d, even_upper, odd_upper), corner + 2 * to_stride);
    store(hn::InterleaveUpper(d, even_upper, odd_upper), corner + 3 * to_stride);
  };
  // The last block along each axis overlaps the one before it, so that all are whole.
  for (std::int64_t column = 0; column < columns; column += 4) {
    for (std::int64_t row = 0; row < rows; row += kRows)
      copy(std::min(row, rows - kRows), std::min(column, columns - 4));
  }
}

}  // namespace transposing

/// Sets `to[column * to_stride + row]` to `from[row * from_stride + column]`, and converts it.
template <typename From, typename To>
HWY_NOINLINE void transpose(const From* from, std::int64_t from_stride, std::int64_t rows,
                            std::int64_t columns, To* to, std::int64_t to_stride) {
  if (rows >= 4 && columns >= 4) {
    return transposing::in_blocks(hn::ScalableTag<float>(), from, from_stride, rows, columns, to,
                                  to_stride);
  }
  constexpr hn::CappedTag<float, 1> kOne;
  for (std::int64_t column = 0; column < columns; ++column) {
    for (std::int64_t row = 0; row < rows; ++row)
      store(load(kOne, from + row * from_stride + column), to + column * to_stride + row);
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
