#include "cpu/tiles.hpp"

#include <opwright/sdk/cpu/simd_targets.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/tiles.cpp"
#include <hwy/foreach_target.h>

#include <bit>

#include <opwright/sdk/cpu/reduction-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace gather_scatter_op::HWY_NAMESPACE {
namespace {

using namespace opwright::cpu::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kFloats;

// About how many cache lines of x are asked for before they are needed.
constexpr std::int64_t kLinesAhead = 128;

// Calls `body(d, start)` for vectors that cover [0, length), ending in ever narrower ones. Unlike
// masked stores, theirs can be forwarded to the next edge's loads.
template <typename D, typename Body>
HWY_INLINE void for_each_part(D d, std::int64_t length, Body body, std::int64_t start = 0) {
  if constexpr (std::is_same_v<const D, decltype(kFloats)>) {
    for (; start + kLanesOf<D> <= length; start += kLanesOf<D>) body(d, start);
    if (start == length) return;
  } else if ((length & kLanesOf<D>) != 0) {
    body(d, start);
    start += kLanesOf<D>;
  }
  if constexpr (kLanesOf < D >> 1) for_each_part(hn::Half<D>(), length, body, start);
}

// `weight(d, start)` gives the factors of one vector.
template <Reduction kReduction, typename T, typename Weight>
HWY_INLINE void combine_run(float* totals, const T* x, std::int64_t length, Weight weight) {
  for_each_part(kFloats, length, [&](auto d, std::int64_t i) OPWRIGHT_INLINE {
    const auto message = hn::Mul(weight(d, i), load(d, x + i));
    store(combine<kReduction>(load(d, totals + i), message), totals + i);
  });
}

template <Reduction kReduction, typename T>
HWY_INLINE void combine_scaled(float* totals, const T* x, std::int64_t length, float weight) {
  combine_run<kReduction>(totals, x, length, [=](auto d, std::int64_t /*start*/) OPWRIGHT_INLINE {
    return hn::Set(d, weight);
  });
}

// Calls `add(totals, x, edge)` with the two rows of each edge, some time after `ask(edge)`.
template <typename T, typename Ask, typename Add>
HWY_INLINE void walk(const T* x, std::int64_t width, float* totals, std::span<const Edge> edges,
                     Ask ask, Add add) {
  const std::int64_t asked = std::min(width, kLinesAhead * kLineElements<T>);
  const std::int64_t ahead = kLinesAhead / (asked / kLineElements<T> + 1) + 1;
  const std::int64_t count = std::ssize(edges);
  for (std::int64_t at = -ahead; at < count; ++at) {
    if (at + ahead < count) {
      const Edge& coming = edges[at + ahead];
      prefetch(x, coming.source * width, asked);
      prefetch(x, coming.source * width + asked - 1);
      ask(coming);
    }
    if (at >= 0) add(totals + edges[at].row * width, x + edges[at].source * width, edges[at]);
  }
}

template <typename T, Reduction kReduction>
void add_whole_rows(const T* x, std::int64_t width, float* totals, std::span<const Edge> edges) {
  if (width == 1) {
    // So short a loop has many loads in flight by itself.
    for (const Edge& edge : edges)
      combine_scaled<kReduction>(totals + edge.row, x + edge.source, 1, edge.weight);
    return;
  }
  walk(
      x, width, totals, edges, [](const Edge& /*edge*/) {},
      [=](float* to, const T* row, const Edge& edge)
          OPWRIGHT_INLINE { combine_scaled<kReduction>(to, row, width, edge.weight); });
}

// The weights of the vector at `start`, which holds whole heads of 2 to the power `bits` columns.
template <typename D, typename T>
HWY_INLINE hn::Vec<D> spread_weights(D d, const T* weights, std::int64_t start, int bits) {
  if (bits == 0) return load(d, weights + start);
  const hn::RebindToSigned<D> ints;
  const auto heads = hn::IndicesFromVec(d, hn::ShiftRightSame(hn::Iota(ints, 0), bits));
  return hn::TableLookupLanes(load(d, weights + (start >> bits), kLanesOf<D> >> bits), heads);
}

template <typename T, Reduction kReduction>
void add_heads(const Problem& problem, const T* x, const T* weights, float* totals,
               std::span<const Edge> edges) {
  const std::int64_t width = problem.width;
  const std::int64_t heads = problem.heads;
  const std::int64_t head_size = problem.head_size();
  const bool fills_vectors = kLanesOf<decltype(kFloats)> % (2 * head_size) == 0;
  const int bits = std::countr_zero(static_cast<std::uint64_t>(head_size));
  const auto ask = [=](const Edge& edge) OPWRIGHT_INLINE {
    prefetch(weights, edge.number * heads, std::min(heads, kLinesAhead * kLineElements<T>));
  };
  walk(x, width, totals, edges, ask,
       [=](float* to, const T* row, const Edge& edge) OPWRIGHT_INLINE {
         const T* own = weights + edge.number * heads;
         if (fills_vectors) {
           return combine_run<kReduction>(to, row, width,
                                          [=](auto d, std::int64_t start) OPWRIGHT_INLINE {
                                            return spread_weights(d, own, start, bits);
                                          });
         }
         for (std::int64_t at = 0; at < width; at += head_size) {
           const float weight = hn::GetLane(load(hn::CappedTag<float, 1>(), own++));
           combine_scaled<kReduction>(to + at, row + at, head_size, weight);
         }
       });
}

template <typename T, Reduction kReduction>
void add(const Problem& problem, const Pointers& pointers, const Tile& tile,
         std::span<const Edge> edges) {
  if (needs_counts(problem)) {
    for (const Edge& edge : edges) ++tile.counts[edge.row];
  }
  const auto* x = static_cast<const T*>(pointers.x);
  if (problem.heads <= 1)
    return add_whole_rows<T, kReduction>(x, problem.width, tile.totals, edges);
  add_heads<T, kReduction>(problem, x, static_cast<const T*>(pointers.weights), tile.totals, edges);
}

template <typename T>
void load_data(const Problem& problem, const Pointers& pointers, cpu::Range rows, float* totals) {
  const auto* data = static_cast<const T*>(pointers.data);
  const std::int64_t width = problem.width;
  if (problem.has_whole_data) return convert(data + rows.first * width, rows.count * width, totals);
  for (std::int64_t row = 0; row < rows.count; ++row)
    std::fill_n(totals + row * width, width, static_cast<float>(data[rows.first + row]));
}

template <typename T>
void start(const Problem& problem, const Pointers& pointers, const Tile& tile, bool with_data) {
  if (needs_counts(problem)) std::fill_n(tile.counts, tile.rows.count, 0);
  if (with_data) return load_data<T>(problem, pointers, tile.rows, tile.totals);
  std::fill_n(tile.totals, tile.rows.count * problem.width, identity_of<float>(problem.reduction));
}

template <Reduction kReduction>
void merge(const Problem& problem, const Tile& tile, const Tile& later) {
  combine_scaled<kReduction>(tile.totals, later.totals, tile.rows.count * problem.width, 1);
  if (!needs_counts(problem)) return;
  for (std::int64_t row = 0; row < tile.rows.count; ++row) tile.counts[row] += later.counts[row];
}

template <typename T>
void finish(const Problem& problem, const Pointers& pointers, const Tile& tile,
            cpu::Stores stores) {
  const std::int64_t width = problem.width;
  for (std::int64_t row = 0; needs_counts(problem) && row < tile.rows.count; ++row) {
    float* totals = tile.totals + row * width;
    const int terms = tile.counts[row] + (problem.includes_self ? 1 : 0);
    if (terms == 0) {
      load_data<T>(problem, pointers, {tile.rows.first + row, 1}, totals);
    } else if (problem.reduction == Reduction::mean) {
      for_each_part(kFloats, width, [&](auto d, std::int64_t i) OPWRIGHT_INLINE {
        store(hn::Div(load(d, totals + i), hn::Set(d, static_cast<float>(terms))), totals + i);
      });
    }
  }
  convert(tile.totals, tile.rows.count * width,
          static_cast<T*>(pointers.output) + tile.rows.first * width, stores);
}

template <Reduction kReduction>
TileSteps steps_of(DType dtype) {
  return dispatch_float(dtype, []<typename T>(std::type_identity<T>) {
    return TileSteps{start<T>, add<T, kReduction>, merge<kReduction>, finish<T>};
  });
}

TileSteps choose_steps(const Problem& problem) {
  switch (problem.reduction) {
    case Reduction::none:
      return steps_of<Reduction::none>(problem.dtype);
    case Reduction::mul:
      return steps_of<Reduction::mul>(problem.dtype);
    case Reduction::min:
      return steps_of<Reduction::min>(problem.dtype);
    case Reduction::max:
      return steps_of<Reduction::max>(problem.dtype);
    default:
      return steps_of<Reduction::add>(problem.dtype);
  }
}

}  // namespace
}  // namespace gather_scatter_op::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gather_scatter_op {

TileSteps tile_steps(const Problem& problem) { return OPWRIGHT_DISPATCH(choose_steps)(problem); }

}  // namespace gather_scatter_op
#endif
