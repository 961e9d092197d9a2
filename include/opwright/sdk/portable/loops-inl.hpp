// The CPU's loops around a portable kernel's functions. Highway includes this once for each target.
#if defined(OPWRIGHT_PORTABLE_LOOPS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OPWRIGHT_PORTABLE_LOOPS_INL
#undef OPWRIGHT_PORTABLE_LOOPS_INL
#else
#define OPWRIGHT_PORTABLE_LOOPS_INL
#endif

#include <tuple>

#include "opwright/sdk/portable/cursor-inl.hpp"
#include "opwright/sdk/portable/stages.hpp"

HWY_BEFORE_NAMESPACE();
namespace opwright::portable::HWY_NAMESPACE {

template <Reducer kReducer>
HWY_INLINE Floats combine(const Floats& a, const Floats& b) {
  if constexpr (kReducer == Reducer::sum) return a + b;
  return kReducer == Reducer::max ? max(a, b) : min(a, b);
}

template <Reducer kReducer>
HWY_INLINE float combine_lanes(const Floats& lanes) {
  Floats first = lanes;
  for_each_part([&](int i) OPWRIGHT_INLINE {
    if (i > 0)
      first = combine<kReducer>(first, each([&]() OPWRIGHT_INLINE { return lanes.parts[i]; }));
  });
  const Part folded = first.parts[0];
  if constexpr (kReducer == Reducer::sum) return hn::ReduceSum(Tag(), folded);
  if (!hn::AllFalse(Tag(), hn::IsNaN(folded))) return NAN;
  return kReducer == Reducer::max ? hn::ReduceMax(Tag(), folded) : hn::ReduceMin(Tag(), folded);
}

HWY_INLINE Mask first_lanes(int count) {
  Mask mask;
  for_each_part([&](int i) OPWRIGHT_INLINE {
    const int left = std::max(count - i * kPartLanes, 0);
    mask.bits.parts[i] = hn::VecFromMask(Tag(), hn::FirstN(Tag(), left));
  });
  return mask;
}

/// Along rows, a reduction's result is one number. Knowing that, the compiler works out what
/// depends only on it once, and not for each part. So a kernel that reduces is compiled for each
/// direction.
template <bool kIsAlongRows, typename Indices>
class Lines;

template <bool kIsAlongRows, std::size_t... kInput>
class Lines<kIsAlongRows, std::index_sequence<kInput...>> {
 public:
  HWY_ATTR Lines(const Tile& tile, const Operands<sizeof...(kInput)>& operands)
      : tile_(tile),
        output_(tile, operands.rows, operands.all[0]),
        inputs_{Cursor(tile, operands.rows, operands.all[kInput + 1])...} {}

  template <typename Stages>
  HWY_INLINE void run(const Stages& stages) {
    const std::int64_t lines = is_across_rows() ? ceil_div(tile_.rows, kLanes) : tile_.rows;
    const int batch = batch_lines(tile_);
    for (std::int64_t first = 0; first < lines; first += batch)
      run_batch(first, static_cast<int>(std::min<std::int64_t>(lines - first, batch)), stages);
  }

 private:
  // A long sum is taken in blocks, so that its error grows slowly with its length.
  static constexpr std::int64_t kBlockVectors = 256;

  using Total = std::conditional_t<kIsAlongRows, float, Floats>;

  HWY_INLINE bool is_across_rows() const { return !kIsAlongRows && tile_.is_across_rows; }

  HWY_INLINE void go_to(std::int64_t line) {
    rows_ = static_cast<int>(std::min<std::int64_t>(tile_.rows - line * kLanes, kLanes));
    output_.go_to(line);
    (inputs_[kInput].go_to(line), ...);
  }

  HWY_INLINE int step() const { return is_across_rows() ? 1 : kLanes; }

  HWY_INLINE int lanes_at(std::int64_t element) const {
    if (is_across_rows()) return rows_;
    return static_cast<int>(std::min<std::int64_t>(tile_.length - element, kLanes));
  }

  /// Each of `totals` has one reduction's result for each line.
  template <typename Stages, typename... Totals>
  HWY_INLINE void run_batch(std::int64_t first, int lines, const Stages& stages,
                            const Totals&... totals) {
    [[maybe_unused]] std::array<Total, kMostBatchLines> results;
    for (int line = 0; line < lines; ++line) {
      go_to(first + line);
      if constexpr (Stages::kReduces) {
        results[line] = reduce<Stages::kReducer>(stages.first.function, Floats(totals[line])...);
      } else {
        map(stages.first, Floats(totals[line])...);
      }
    }
    if constexpr (Stages::kReduces) run_batch(first, lines, stages.rest, totals..., results);
  }

  template <typename Function, typename... Totals>
  HWY_INLINE void map(const Function& function, const Totals... totals) const {
    for (std::int64_t i = 0; i < tile_.length; i += step()) {
      const int count = lanes_at(i);
      output_.store(function(inputs_[kInput].load(i, count, sizeof...(Totals) > 0)..., totals...),
                    i, count);
    }
  }

  template <Reducer kReducer, typename Function, typename... Totals>
  HWY_INLINE Total reduce(const Function& function, const Totals... totals) const {
    Floats total = kIdentity<kReducer>;
    for (std::int64_t i = 0; i < tile_.length;) {
      Floats block = kIdentity<kReducer>;
      for (const auto end = std::min(i + kBlockVectors * step(), tile_.length); i < end;
           i += step()) {
        const int count = lanes_at(i);
        Floats value =
            function(inputs_[kInput].load(i, count, sizeof...(Totals) > 0)..., totals...);
        if (HWY_UNLIKELY(count < kLanes && !is_across_rows()))
          value = where(first_lanes(count), value, kIdentity<kReducer>);
        block = combine<kReducer>(block, value);
      }
      total = combine<kReducer>(total, block);
    }
    if constexpr (kIsAlongRows) {
      return combine_lanes<kReducer>(total);
    } else {
      return total;
    }
  }

  const Tile tile_;
  Cursor output_;
  std::array<Cursor, sizeof...(kInput)> inputs_;
  /// Those of the current line, where it lies across rows.
  int rows_ = 0;
};

template <typename Kernel>
HWY_FLATTEN void run_tile(const void* erased, const Tile& tile) {
  const Kernel& kernel = *static_cast<const Kernel*>(erased);
  // A copy, which the stores cannot be taken to change.
  const auto stages = kernel.stages;
  using Inputs = typename Kernel::Inputs;
  if constexpr (decltype(stages)::kReduces) {
    if (!tile.is_across_rows) return Lines<true, Inputs>(tile, kernel.operands).run(stages);
  }
  Lines<false, Inputs>(tile, kernel.operands).run(stages);
}

template <typename Kernel>
HWY_FLATTEN void run_index_range(const void* erased, std::int64_t begin, std::int64_t end) {
  // A copy, which the function's stores cannot be taken to change.
  const Kernel kernel = *static_cast<const Kernel*>(erased);
  const std::int64_t width = kernel.extents.back();
  while (begin < end) {
    auto index = kernel.extents;
    std::int64_t rest = begin;
    for (std::size_t axis = index.size(); axis-- > 0; rest /= kernel.extents[axis])
      index[axis] = rest % kernel.extents[axis];
    const std::int64_t stop = std::min(width, index.back() + end - begin);
    begin += stop - index.back();
    for (; index.back() < stop; ++index.back()) std::apply(kernel.function, std::as_const(index));
  }
}

}  // namespace opwright::portable::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
