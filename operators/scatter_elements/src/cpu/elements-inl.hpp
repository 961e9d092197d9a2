// Applies updates one at a time. Part of tiles.cpp, and included once for each target.
#if defined(OPWRIGHT_SCATTER_ELEMENTS_ELEMENTS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OPWRIGHT_SCATTER_ELEMENTS_ELEMENTS_INL
#undef OPWRIGHT_SCATTER_ELEMENTS_ELEMENTS_INL
#else
#define OPWRIGHT_SCATTER_ELEMENTS_ELEMENTS_INL
#endif

#include <algorithm>
#include <array>
#include <limits>
#include <optional>

#include <opwright/sdk/cpu/reduction-inl.hpp>

#include "cpu/batches-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace scatter_elements_op::HWY_NAMESPACE {

/// Prefetches a batch ahead, in a tensor that is read straight through.
struct Straight {
  HWY_INLINE void fetch(std::int64_t element) const {
    prefetch(first, (element + kBatch) * element_bytes);
  }

  const std::byte* first;
  std::int64_t element_bytes;
};

template <typename T>
Straight straight(const T* first) {
  return {reinterpret_cast<const std::byte*>(first), sizeof(T)};
}

/// Neighbouring updates may share a target, so this one step cannot use whole vectors. Stops at a
/// slot that is not in [0, limit), and returns how many it has applied.
template <Reduction kReduction, typename Total, typename Slot, typename Ahead>
HWY_NOINLINE std::int64_t combine_each(Total* totals, const Slot* slots, const Total* updates,
                                       std::int64_t count, std::uint64_t limit,
                                       const std::array<Ahead, 2> upcoming) {
  const auto apply = [&](std::int64_t i, std::int64_t run) OPWRIGHT_INLINE {
    const auto slot = static_cast<std::uint64_t>(std::int64_t{slots[i]});
    if (HWY_UNLIKELY(slot >= limit)) return false;
    Total total = totals[slot];
    for (std::int64_t k = 0; k < run; ++k) total = combine_one<kReduction>(total, updates[i + k]);
    totals[slot] = total;
    return true;
  };
  constexpr int kGroup = 8;
  std::int64_t i = 0;
  for (; i + kGroup <= count; i += kGroup) {
    for (const Ahead& tensor : upcoming) tensor.fetch(i);
    // Sorted indices would make each update wait for the store of the one before.
    if (HWY_UNLIKELY(slots[i] == slots[i + kGroup - 1]) &&
        std::count(slots + i, slots + i + kGroup, slots[i]) == kGroup && apply(i, kGroup)) {
      continue;
    }
    HWY_UNROLL(8)
    for (int k = 0; k < kGroup; ++k) {
      if (!apply(i + k, 1)) return i + k;
    }
  }
  while (i < count && apply(i, 1)) ++i;
  return i;
}

/// The same for up to a batch of updates of the tensors' type T, to the totals from `origin` on.
template <Reduction kReduction, typename Total, typename T, typename Slot, typename Ahead>
HWY_INLINE std::int64_t add_batch(const Totals& totals, std::int64_t origin, const Slot* slots,
                                  const T* updates, std::int64_t count, std::uint64_t limit,
                                  const std::array<Ahead, 2>& upcoming) {
  Staging<Total> staging;
  const Total* widened = staging.data();
  if constexpr (std::is_same_v<T, Total>) {
    widened = updates;
  } else {
    convert(updates, count, staging.data());
  }
  const std::int64_t done = combine_each<kReduction>(static_cast<Total*>(totals.values) + origin,
                                                     slots, widened, count, limit, upcoming);
  if (kReduction == Reduction::add && totals.counts != nullptr) {
    for (std::int64_t i = 0; i < done; ++i) ++totals.counts[origin + slots[i]];
  }
  return done;
}

/// For any indices. The tile's totals start at `origin`.
template <typename T, typename Total, Reduction kReduction>
HWY_NOINLINE std::optional<std::int64_t> add_located(const Job& job, const Tile& tile,
                                                     const Totals& totals, std::int64_t origin) {
  Batches batch(job, tile, totals);
  Staging<T> packed;
  while (batch.next()) {
    add_batch<kReduction, Total>(totals, origin + batch.total_origin(), batch.slots(),
                                 batch.updates(packed), batch.count(),
                                 std::numeric_limits<std::int32_t>::max(),
                                 std::array{batch.upcoming_indices(), batch.upcoming_updates<T>()});
  }
  return batch.bad_index();
}

/// Along the last axis the indices themselves are the slots, until one is negative or out of range.
template <typename T, typename Total, Reduction kReduction, typename Index>
std::optional<std::int64_t> add_by_index(const Job& job, const Tile& tile, const Totals& totals) {
  const Geometry& geometry = job.geometry;
  Offsets at = geometry.at(tile.slice, tile.lines.first, tile.positions.first, 0);
  for (std::int64_t line = 0; line < tile.lines.count; ++line, at = at + geometry.lines.stride) {
    const std::int64_t origin = line * totals.line_stride;
    for (std::int64_t done = 0; done < tile.positions.count;) {
      const Index* indices = static_cast<const Index*>(job.indices) + at.index + done;
      const T* updates = static_cast<const T*>(job.updates) + at.update + done;
      const std::int64_t count = std::min(kBatch, tile.positions.count - done);
      const std::int64_t applied =
          add_batch<kReduction, Total>(totals, origin, indices, updates, count, geometry.targets,
                                       std::array{straight(indices), straight(updates)});
      done += applied;
      if (applied == count) continue;

      Tile rest = tile;
      rest.lines = {tile.lines.first + line, 1};
      rest.positions = {tile.positions.first + done, tile.positions.count - done};
      const auto bad_index = add_located<T, Total, kReduction>(job, rest, totals, origin);
      rest = tile;
      rest.lines = {tile.lines.first + line + 1, tile.lines.count - line - 1};
      if (rest.lines.count == 0) return bad_index;
      const auto later =
          add_located<T, Total, kReduction>(job, rest, totals, origin + totals.line_stride);
      return bad_index ? bad_index : later;
    }
  }
  return std::nullopt;
}

template <typename T, typename Total, Reduction kReduction>
std::optional<std::int64_t> add_elements(const Job& job, const Tile& tile, const Totals& totals) {
  const Geometry& geometry = job.geometry;
  const Offsets step = geometry.positions.stride;
  const bool are_indices_slots = totals.target_stride == 1 && step.index == 1 && step.update == 1 &&
                                 tile.targets.count == geometry.targets &&
                                 tile.positions.count >= 8;
  if (!are_indices_slots) return add_located<T, Total, kReduction>(job, tile, totals, 0);
  return job.problem.index_dtype == DType::int32
             ? add_by_index<T, Total, kReduction, std::int32_t>(job, tile, totals)
             : add_by_index<T, Total, kReduction, std::int64_t>(job, tile, totals);
}

}  // namespace scatter_elements_op::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
