// Vector access to tensors of any element type. Highway includes this once for each target.
#if defined(OPWRIGHT_KERNELS_CPU_SIMD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OPWRIGHT_KERNELS_CPU_SIMD_INL
#undef OPWRIGHT_KERNELS_CPU_SIMD_INL
#else
#define OPWRIGHT_KERNELS_CPU_SIMD_INL
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "opwright/dtype.hpp"
#include "opwright/sdk/cpu/dispatch.hpp"
#include "opwright/sdk/cpu/pieces.hpp"
#include "opwright/sdk/cpu/stores.hpp"

/// For a lambda that is the body of a vector loop.
#define OPWRIGHT_INLINE __attribute__((always_inline)) HWY_ATTR

HWY_BEFORE_NAMESPACE();
namespace opwright::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr std::int64_t kCacheLine = 64;

/// A core reads memory up to half as fast again from this many places at once as from one.
inline constexpr std::int64_t kStreams = 4;

template <typename T>
inline constexpr std::int64_t kLineElements = kCacheLine / sizeof(T);

template <typename D>
inline constexpr std::int64_t kLanesOf = hn::MaxLanes(D());

template <typename T>
inline constexpr bool kIsNarrowFloat = std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>;

/// The type of lane that holds a T unchanged.
template <typename T>
using Bits = std::conditional_t<kIsNarrowFloat<T>, std::uint16_t, T>;

/// In place of a count of lanes: all of them.
struct Whole {};

/// The same, and a store goes past the caches. It is aligned, and its whole line is written so.
struct Streamed : Whole {};

template <typename Count>
inline constexpr bool kIsWhole = std::is_base_of_v<Whole, Count>;

template <typename T, typename D, typename V>
HWY_INLINE hn::Vec<D> widen(D d, V bits) {
  if constexpr (std::is_same_v<Bits<T>, hn::TFromD<D>>) {
    return bits;
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return hn::PromoteTo(d, hn::BitCast(hn::Rebind<hwy::bfloat16_t, D>(), bits));
  } else if constexpr (std::is_same_v<T, Half>) {
    const auto value = hn::PromoteTo(d, hn::BitCast(hn::Rebind<hwy::float16_t, D>(), bits));
    if constexpr (HWY_TARGET != HWY_SSE2) return value;
    // Highway's emulation takes infinities and NaNs for the numbers from 65536 up.
    const auto is_special = hn::Ge(hn::Abs(value), hn::Set(d, 65536.0F));
    return hn::Or(value, hn::IfThenElseZero(is_special, hn::Inf(d)));
  } else {
    return hn::PromoteTo(d, bits);
  }
}

/// Rounds to nearest even. To spare a test for it, a NaN that is bound for bfloat16 must have no
/// payload in its low half, which holds for whatever is computed from bfloat16 values and numbers.
template <typename T, typename V, typename D = hn::DFromV<V>>
HWY_INLINE hn::Vec<hn::Rebind<Bits<T>, D>> narrow(V value) {
  const hn::Rebind<Bits<T>, D> bits;
  if constexpr (std::is_same_v<Bits<T>, hn::TFromD<D>>) {
    return value;
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    const hn::RebindToSigned<D> ints;
    const auto exact = hn::BitCast(ints, value);
    const auto is_odd = hn::And(hn::ShiftRight<16>(exact), hn::Set(ints, 1));
    const auto rounded = hn::Add(hn::Add(exact, hn::Set(ints, 0x7FFF)), is_odd);
    return hn::BitCast(bits,
                       hn::DemoteTo(hn::Rebind<std::int16_t, D>(), hn::ShiftRight<16>(rounded)));
  } else if constexpr (std::is_same_v<T, Half>) {
    return hn::BitCast(bits, hn::DemoteTo(hn::Rebind<hwy::float16_t, D>(), value));
  } else {
    return hn::DemoteTo(bits, value);
  }
}

/// Widens up to `count` elements to the lanes of `d`, and zeroes the rest. Reads no further.
template <typename D, typename T, typename Count = Whole>
HWY_INLINE hn::Vec<D> load(D d, const T* from, Count count = {}) {
  const hn::Rebind<Bits<T>, D> bits;
  if constexpr (kIsWhole<Count>) {
    return widen<T>(d, hn::LoadU(bits, reinterpret_cast<const Bits<T>*>(from)));
  } else {
    return widen<T>(d, hn::LoadN(bits, reinterpret_cast<const Bits<T>*>(from), count));
  }
}

template <typename V, typename T>
HWY_INLINE void store_first(V value, T* to, std::int64_t count) {
  const hn::DFromV<V> d;
  constexpr std::int64_t kHalf = kLanesOf<decltype(d)> / 2;
  if constexpr (HWY_TARGET != HWY_AVX2 || kHalf == 0) {
    hn::StoreN(value, d, to, count);
  } else if (count >= 2 * kHalf) {
    hn::StoreU(value, d, to);
  } else {
    // AVX2's masked store is many times slower than this on AMD's CPUs.
    const hn::Half<decltype(d)> half;
    auto rest = hn::LowerHalf(half, value);
    if (count >= kHalf) {
      hn::StoreU(rest, half, to);
      rest = hn::UpperHalf(half, value);
      to += kHalf;
      count -= kHalf;
    }
    if constexpr (kHalf > 1) store_first(rest, to, count);
  }
}

/// Narrows up to `count` lanes. Writes no further.
template <typename V, typename T, typename Count = Whole>
HWY_INLINE void store(V value, T* to, Count count = {}) {
  const hn::Rebind<Bits<T>, hn::DFromV<V>> bits;
  if constexpr (std::is_same_v<Count, Streamed> && hn::MaxLanes(bits) * sizeof(T) >= 16) {
    hn::Stream(narrow<T>(value), bits, reinterpret_cast<Bits<T>*>(to));
  } else if constexpr (kIsWhole<Count>) {
    hn::StoreU(narrow<T>(value), bits, reinterpret_cast<Bits<T>*>(to));
  } else {
    store_first(narrow<T>(value), reinterpret_cast<Bits<T>*>(to), count);
  }
}

/// Asks for the cache line of `base[offset]`, which need not exist.
template <typename T>
HWY_INLINE void prefetch(const T* base, std::int64_t offset) {
  hwy::Prefetch(
      reinterpret_cast<const T*>(reinterpret_cast<std::uintptr_t>(base) + offset * sizeof(T)));
}

template <typename T>
HWY_INLINE void prefetch(const T* base, std::int64_t offset, std::int64_t length) {
  for (std::int64_t i = 0; i < length; i += kLineElements<T>) prefetch(base, offset + i);
}

/// Calls `body(start, count)` for each vector of [0, length). All counts but the last are Whole.
template <typename D, typename Body>
HWY_INLINE void for_each_vector(D /*d*/, std::int64_t length, Body body) {
  std::int64_t start = 0;
  for (; start + kLanesOf<D> <= length; start += kLanesOf<D>) body(start, Whole{});
  if (start < length) body(start, length - start);
}

/// The elements of a run of the output that may be Streamed, `step` at a time.
template <typename T>
HWY_INLINE Range streamed_part(Stores stores, const T* to, std::int64_t length, std::int64_t step) {
  const std::int64_t head = -reinterpret_cast<std::uintptr_t>(to) % kCacheLine / sizeof(T);
  const std::int64_t unit = std::max(step, kLineElements<T>);
  if (stores == Stores::cached || length < head + 2 * unit) return {0, 0};
  const Range part{head, (length - head) / unit * unit};
  // A store that misses the cache holds up all those after it.
  prefetch(to, part.end(), length - part.end());
  return part;
}

/// Asks for those lines of a run of the output that will not be Streamed.
template <typename T>
HWY_INLINE void prefetch_for_stores(Stores stores, const T* to, std::int64_t length) {
  prefetch(to, 0, stores == Stores::cached ? length : 1);
  prefetch(to, length - 1);
}

/// for_each_vector() for a body that writes the run of the output at `to`.
template <typename D, typename T, typename Body>
HWY_INLINE void for_each_vector(D d, std::int64_t length, Stores stores, const T* to, Body body) {
  const Range part = streamed_part(stores, to, length, kLanesOf<D>);
  for (std::int64_t i = 0; i < part.first; i += kLanesOf<D>) body(i, part.first - i);
  for (std::int64_t i = part.first; i < part.end(); i += kLanesOf<D>) body(i, Streamed{});
  for_each_vector(d, length - part.end(),
                  [&](std::int64_t i, auto count) OPWRIGHT_INLINE { body(part.end() + i, count); });
}

/// Copies, widens or rounds `length` elements.
template <typename From, typename To>
HWY_NOINLINE void convert(const From* from, std::int64_t length, To* to,
                          Stores stores = Stores::cached) {
  const hn::ScalableTag<Bits<std::conditional_t<(sizeof(From) > sizeof(To)), From, To>>> d;
  for_each_vector(d, length, stores, to, [&](std::int64_t i, auto count) OPWRIGHT_INLINE {
    store(load(d, from + i, count), to + i, count);
  });
}

/// Calls `body(piece)` for pieces that cover [0, length), going along kStreams parts of it at once.
template <typename Body>
HWY_INLINE void in_streams(std::int64_t length, std::int64_t piece, Body body) {
  const std::int64_t part = round_up(ceil_div(length, kStreams), piece);
  for (std::int64_t first = 0; first < part; first += piece) {
    for (std::int64_t at = first; at < length; at += part)
      body(Range{at, std::min(piece, length - at)});
  }
}

}  // namespace opwright::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
