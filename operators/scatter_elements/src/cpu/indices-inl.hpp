// Finds the rows that fall in a tile, and holds what batches need too. Part of tiles.cpp, and
// included once for each target.
#if defined(OPWRIGHT_SCATTER_ELEMENTS_INDICES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OPWRIGHT_SCATTER_ELEMENTS_INDICES_INL
#undef OPWRIGHT_SCATTER_ELEMENTS_INDICES_INL
#else
#define OPWRIGHT_SCATTER_ELEMENTS_INDICES_INL
#endif

#include <algorithm>
#include <array>

#include <opwright/sdk/cpu/simd-inl.hpp>

#include "cpu/tiles.hpp"

HWY_BEFORE_NAMESPACE();
namespace scatter_elements_op::HWY_NAMESPACE {

using namespace cpu::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<std::int32_t> kInts;
inline constexpr std::int64_t kLanes = kLanesOf<decltype(kInts)>;
inline constexpr std::int64_t kBatch = 512;

/// Has room for a vector to run over the end.
template <typename T>
struct alignas(kCacheLine) Staging : std::array<T, kBatch + kLanes> {};

/// Negative in the lanes whose value is not in [0, last].
template <typename V>
HWY_INLINE V excess(V value, V last) {
  return hn::Or(value, hn::Sub(last, value));
}

template <typename V>
HWY_INLINE bool any_negative(V value) {
  return !hn::AllFalse(hn::DFromV<V>(), hn::IsNegative(value));
}

/// Appends `first + i` for each i in [0, length) whose value is in `range`, and says how many.
inline HWY_NOINLINE std::int64_t pick(const std::int32_t* values, std::int64_t length, Range range,
                                      std::int64_t first, std::int32_t* picks) {
  const auto low = hn::Set(kInts, range.first);
  const auto last = hn::Set(kInts, range.count - 1);
  auto candidates = hn::Iota(kInts, first);
  std::int64_t picked = 0;
  for_each_vector(kInts, length, [&](std::int64_t i, auto count) OPWRIGHT_INLINE {
    auto is_in =
        hn::Not(hn::IsNegative(excess(hn::Sub(load(kInts, values + i, count), low), last)));
    if constexpr (!kIsWhole<decltype(count)>) is_in = hn::And(is_in, hn::FirstN(kInts, count));
    // AVX-512 can compress straight to memory, but Zen 4 does that very slowly.
    store(hn::Compress(candidates, is_in), picks + picked);
    picked += hn::CountTrue(kInts, is_in);
    candidates = hn::Add(candidates, hn::Set(kInts, kLanes));
  });
  return picked;
}

// ---- Rows with one target each.

template <typename Index>
HWY_INLINE bool is_constant(const Index* row, std::int64_t length) {
  const hn::ScalableTag<Index> d;
  const auto first = hn::Set(d, *row);
  auto differences = hn::Zero(d);
  for_each_vector(d, length, [&](std::int64_t i, auto count) OPWRIGHT_INLINE {
    auto difference = hn::Xor(load(d, row + i, count), first);
    if constexpr (!kIsWhole<decltype(count)>) {
      difference = hn::IfThenElseZero(hn::FirstN(d, count), difference);
    }
    differences = hn::Or(differences, difference);
  });
  return hn::AllTrue(d, hn::Eq(differences, hn::Zero(d)));
}

template <typename Index>
HWY_NOINLINE bool survey(const Index* first, std::int64_t stride, std::int64_t rows,
                         std::int64_t length, std::int64_t targets, std::int32_t* row_targets) {
  bool is_found = true;
  const std::int64_t piece = ceil_div(8 * kLineElements<Index>, length);
  in_streams(rows, piece, [&](Range some) OPWRIGHT_INLINE {
    for (std::int64_t i = some.first; is_found && i < some.end(); ++i) {
      const Index* row = first + i * stride;
      if (length > 1) prefetch(row, piece * stride, std::min(length, 16 * kLineElements<Index>));
      const std::int64_t index = *row;
      is_found = index >= -targets && index < targets && (length == 1 || is_constant(row, length));
      row_targets[i] = static_cast<std::int32_t>(index < 0 ? index + targets : index);
    }
  });
  return is_found;
}

inline bool find_row_targets(const Job& job, Range rows, std::int32_t* row_targets) {
  const Geometry& geometry = job.geometry;
  const std::int64_t length = geometry.columns.stride.index == 0 ? 1 : geometry.columns.extent;
  return dispatch<std::int32_t, std::int64_t>(
      job.problem.index_dtype, [&]<typename Index>(std::type_identity<Index>) {
        for (std::int64_t row = rows.first, count = 0; row < rows.end(); row += count) {
          const std::int64_t line = row / geometry.positions.extent;
          const std::int64_t position = row % geometry.positions.extent;
          const Offsets at =
              geometry.at(line / geometry.lines.extent, line % geometry.lines.extent, position, 0);
          count = std::min(geometry.positions.extent - position, rows.end() - row);
          if (!survey(static_cast<const Index*>(job.indices) + at.index,
                      geometry.positions.stride.index, count, length, geometry.targets,
                      row_targets + row)) {
            return false;
          }
        }
        return true;
      });
}

/// Walks the rows whose target is in a tile, some of one line at a time.
class PickedRows {
 public:
  PickedRows(const Job& job, const Tile& tile)
      : job_(job), tile_(tile), position_(tile.positions.first) {}

  HWY_NOINLINE bool next() {
    if (position_ == tile_.positions.end()) {
      position_ = tile_.positions.first;
      ++line_;
    }
    if (line_ == tile_.lines.count) return false;
    const Geometry& geometry = job_.geometry;
    const std::int64_t line = tile_.lines.first + line_;
    update_origin_ = geometry.at(tile_.slice, line, position_, tile_.columns.first).update;
    targets_ = job_.row_targets + position_ +
               (tile_.slice * geometry.lines.extent + line) * geometry.positions.extent;
    // Go on until there are enough rows to prefetch across.
    const std::int64_t left = std::min<std::int64_t>(tile_.positions.end() - position_, 1 << 30);
    std::int64_t seen = 0;
    for (count_ = 0; seen < left && count_ <= kBatch / 2;) {
      const std::int64_t length = std::min(kBatch / 2, left - seen);
      count_ += pick(targets_ + seen, length, tile_.targets, seen, &picks_[count_]);
      seen += length;
    }
    position_ += seen;
    return true;
  }

  std::int64_t count() const { return count_; }
  std::int64_t update_origin() const { return update_origin_; }
  /// From the update origin.
  std::int64_t position(std::int64_t row) const { return picks_[row]; }
  /// Within the tile.
  std::int64_t line() const { return line_; }
  std::int64_t target(std::int64_t row) const {
    return targets_[picks_[row]] - tile_.targets.first;
  }

 private:
  Staging<std::int32_t> picks_;
  const Job& job_;
  const Tile tile_;
  std::int64_t position_;
  std::int64_t line_ = 0;
  std::int64_t count_ = 0;
  std::int64_t update_origin_ = 0;
  const std::int32_t* targets_ = nullptr;
};

}  // namespace scatter_elements_op::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
