// Checks indices of any kind and turns them into offsets. Part of tiles.cpp, and included once for
// each target.
#if defined(OPWRIGHT_SCATTER_ELEMENTS_BATCHES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OPWRIGHT_SCATTER_ELEMENTS_BATCHES_INL
#undef OPWRIGHT_SCATTER_ELEMENTS_BATCHES_INL
#else
#define OPWRIGHT_SCATTER_ELEMENTS_BATCHES_INL
#endif

#include <algorithm>
#include <array>
#include <limits>
#include <optional>
#include <utility>

#include "cpu/indices-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace scatter_elements_op::HWY_NAMESPACE {

/// An index that does not fit the lanes of `d` becomes their lowest value.
template <typename D, typename Index, typename Count>
HWY_INLINE hn::Vec<D> load_indices(D d, const Index* from, Count count) {
  if constexpr (sizeof(Index) <= sizeof(hn::TFromD<D>)) {
    return load(d, from, count);
  } else {
    const hn::ScalableTag<std::int64_t> wide;
    constexpr std::int64_t kHalf = kLanesOf<decltype(wide)>;
    Count rest = count;
    if constexpr (!kIsWhole<Count>) rest = std::max<std::int64_t>(count - kHalf, 0);
    const auto lower = hn::BitCast(d, load(wide, from, count));
    const auto upper = hn::BitCast(d, load(wide, from + kHalf, rest));
    const auto low_words = hn::ConcatEven(d, upper, lower);
    const auto fits = hn::Eq(hn::ConcatOdd(d, upper, lower), hn::BroadcastSignBit(low_words));
    return hn::IfThenElse(fits, low_words, hn::SignBit(d));
  }
}

/// Where the elements of a batch lie in a tensor, from the first.
class Pattern {
 public:
  Pattern() { offsets_[0] = 0; }

  /// Adds an axis outside those so far.
  void repeat(std::int64_t times, std::int64_t stride) {
    if (run_ == size_ && stride == size_) run_ *= times;
    const std::int64_t size = size_ * times;
    for (std::int64_t done = size_; done < size; done *= 2, stride *= 2) {
      for (std::int64_t i = 0; i < std::min(done, size - done); ++i) {
        offsets_[done + i] = offsets_[i] + stride;
      }
    }
    size_ = size;
  }

  const std::int64_t* offsets() const { return offsets_.data(); }

  /// The first `count` elements side by side: where they are if that will do, or else in `staging`.
  template <typename T>
  HWY_NOINLINE const T* pack(const T* first, std::int64_t count, Staging<T>& staging) const {
    if (count <= run_) return first;
    if (run_ < kLanesOf<hn::ScalableTag<Bits<T>>>) {
      HWY_UNROLL(4)
      for (std::int64_t i = 0; i < count; ++i) staging[i] = first[offsets_[i]];
    } else {
      for (std::int64_t i = 0; i < count; i += run_)
        convert(first + offsets_[i], run_, &staging[i]);
    }
    return staging.data();
  }

 private:
  Staging<std::int64_t> offsets_;
  std::int64_t size_ = 1;
  /// The elements come in adjacent runs of this length.
  std::int64_t run_ = 1;
};

/// Prefetches the next batch bit by bit, so that memory is busy while this one is applied.
struct Lookahead {
  HWY_INLINE void fetch(std::int64_t element) const {
    prefetch(first, offsets[element] * element_bytes);
  }

  const std::byte* first;
  const std::int64_t* offsets;
  std::int64_t element_bytes;
};

/// Walks the updates that fall in a tile. A batch is a box of lines by positions by columns, so
/// narrow rows and short lines fill vectors as well as long ones do.
class Batches {
 public:
  HWY_NOINLINE Batches(const Job& job, const Tile& tile, const Totals& totals)
      : job_(job),
        tile_(tile),
        target_stride_(totals.target_stride),
        index_bytes_(size_of(job.problem.index_dtype)) {
    const Geometry& geometry = job.geometry;
    origin_ = geometry.at(tile.slice, tile.lines.first, tile.positions.first, tile.columns.first);
    origin_.data = 0;
    axes_ = {{{tile.columns.count, geometry.columns.stride},
              {tile.positions.count, geometry.positions.stride},
              {tile.lines.count, geometry.lines.stride}}};
    axes_[2].stride.data = totals.line_stride;
    Pattern slot_pattern;
    std::int64_t room = kBatch;
    for (Axis& axis : axes_) {
      axis.step = std::clamp<std::int64_t>(room, 1, axis.extent);
      room /= axis.extent;
      slot_pattern.repeat(axis.step, axis.stride.data);
      index_pattern_.repeat(axis.step, axis.stride.index);
      update_pattern_.repeat(axis.step, axis.stride.update);
    }
    upcoming_ = advance();
    convert(slot_pattern.offsets(), upcoming_.size, first_slots_.data());
  }

  HWY_NOINLINE bool next() {
    if (upcoming_.size == 0) return false;
    current_ = std::exchange(upcoming_, advance());
    if (index_bytes_ == sizeof(std::int32_t)) {
      find_slots<std::int32_t>();
    } else {
      find_slots<std::int64_t>();
    }
    return true;
  }

  std::int64_t count() const { return count_; }
  std::int64_t total_origin() const { return current_.at.data; }
  /// The total that each update goes to, from the total origin.
  const std::int32_t* slots() const { return slots_.data(); }
  /// One of those seen so far.
  std::optional<std::int64_t> bad_index() const { return bad_index_; }

  template <typename T>
  HWY_NOINLINE const T* updates(Staging<T>& staging) const {
    const T* first = static_cast<const T*>(job_.updates) + current_.at.update;
    if (count_ == current_.size) return update_pattern_.pack(first, count_, staging);
    const std::int64_t* offsets = update_pattern_.offsets();
    for (std::int64_t i = 0, count = count_; i < count; ++i) staging[i] = first[offsets[picks_[i]]];
    return staging.data();
  }

  Lookahead upcoming_indices() const {
    return {static_cast<const std::byte*>(job_.indices) + upcoming_.at.index * index_bytes_,
            index_pattern_.offsets(), index_bytes_};
  }
  template <typename T>
  Lookahead upcoming_updates() const {
    return {static_cast<const std::byte*>(job_.updates) + upcoming_.at.update * sizeof(T),
            update_pattern_.offsets(), sizeof(T)};
  }

 private:
  // Here the data offset is that of the totals.
  struct Axis {
    std::int64_t extent;
    Offsets stride;
    std::int64_t step = 0;
    std::int64_t done = 0;
  };
  struct Box {
    Offsets at;
    std::int64_t size;
  };

  // The next box, which is empty after the last.
  Box advance() {
    if (is_done_) return {origin_, 0};
    Box box{origin_, 1};
    bool carry = true;
    for (Axis& axis : axes_) {
      box.at = box.at + axis.done * axis.stride;
      box.size *= std::min(axis.step, axis.extent - axis.done);
      if (carry) axis.done += axis.step;
      carry = axis.done >= axis.extent;
      if (carry) axis.done = 0;
    }
    is_done_ = carry;
    return box;
  }

  template <typename Index>
  void find_slots() {
    const Index* indices = static_cast<const Index*>(job_.indices) + current_.at.index;
    count_ = current_.size;
    Staging<Index> staging;
    indices = index_pattern_.pack(indices, count_, staging);
    const std::int64_t targets = job_.geometry.targets;
    const bool are_all_inside = targets <= std::numeric_limits<std::int32_t>::max()
                                    ? locate<std::int32_t>(indices)
                                    : locate<std::int64_t>(indices);
    if (are_all_inside) return;
    count_ = pick(slots_.data(), count_, {0, std::numeric_limits<std::int32_t>::max()}, 0,
                  picks_.data());
    for (std::int64_t i = 0, count = count_; i < count; ++i) slots_[i] = slots_[picks_[i]];
  }

  // Sets the slots, to -1 for an update outside the tile. True if there is none such.
  template <typename Lane, typename Index>
  HWY_NOINLINE bool locate(const Index* indices) {
    const hn::ScalableTag<Lane> d;
    const std::int64_t extent = job_.geometry.targets;
    const auto targets = hn::Set(d, extent);
    const auto last = hn::Set(d, extent - 1);
    const auto tile_first = hn::Set(d, tile_.targets.first);
    const auto tile_last = hn::Set(d, tile_.targets.count - 1);
    const auto stride = hn::Set(d, static_cast<Lane>(target_stride_));
    auto any_bad = hn::Zero(d);
    auto any_outside = hn::Zero(d);
    for_each_vector(d, current_.size, [&](std::int64_t i, auto count) OPWRIGHT_INLINE {
      const auto index = load_indices(d, indices + i, count);
      const auto target = hn::Add(index, hn::And(hn::BroadcastSignBit(index), targets));
      const auto row = hn::Sub(target, tile_first);
      const auto outside = excess(row, tile_last);
      any_bad = hn::Or(any_bad, excess(target, last));
      any_outside = hn::Or(any_outside, outside);
      const auto slot = hn::MulAdd(row, stride, load(d, &first_slots_[i]));
      store(hn::Or(slot, hn::BroadcastSignBit(outside)), &slots_[i]);
    });
    if (any_negative(any_bad) && !bad_index_) {
      bad_index_ = *std::find_if(indices, indices + current_.size, [&](std::int64_t index) {
        return index < -extent || index >= extent;
      });
    }
    return !any_negative(any_outside);
  }

  Pattern index_pattern_;
  Pattern update_pattern_;
  /// The slot of each update if its index were the tile's first target.
  Staging<std::int32_t> first_slots_;
  Staging<std::int32_t> slots_;
  Staging<std::int32_t> picks_;
  const Job& job_;
  const Tile& tile_;
  std::int64_t target_stride_;
  std::int64_t index_bytes_;
  /// Columns, positions and lines.
  std::array<Axis, 3> axes_;
  Offsets origin_;
  Box current_;
  Box upcoming_;
  bool is_done_ = false;
  std::int64_t count_ = 0;
  std::optional<std::int64_t> bad_index_;
};

}  // namespace scatter_elements_op::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
