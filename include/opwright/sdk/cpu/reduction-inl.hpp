// The reductions of a scatter, on vectors. Highway includes this once for each target.
#if defined(OPWRIGHT_SDK_CPU_REDUCTION_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OPWRIGHT_SDK_CPU_REDUCTION_INL
#undef OPWRIGHT_SDK_CPU_REDUCTION_INL
#else
#define OPWRIGHT_SDK_CPU_REDUCTION_INL
#endif

#include <algorithm>
#include <type_traits>

#include "opwright/sdk/cpu/simd-inl.hpp"
#include "opwright/sdk/reduction.hpp"

HWY_BEFORE_NAMESPACE();
namespace opwright::cpu::HWY_NAMESPACE {

/// A NaN wins a minimum or a maximum. A mean accumulates as `add`.
template <Reduction kReduction, typename V>
HWY_INLINE V combine(V total, V update) {
  if constexpr (kReduction == Reduction::none) {
    return update;
  } else if constexpr (kReduction == Reduction::add) {
    return hn::Add(total, update);
  } else if constexpr (kReduction == Reduction::mul) {
    return hn::Mul(total, update);
  } else {
    auto wins = kReduction == Reduction::min ? hn::Lt(update, total) : hn::Gt(update, total);
    if constexpr (std::is_floating_point_v<hn::TFromV<V>>) wins = hn::Or(wins, hn::IsNaN(update));
    return hn::IfThenElse(wins, update, total);
  }
}

/// An integer gets from a store to the next load sooner if it stays out of the vector registers.
template <Reduction kReduction, typename Total>
HWY_INLINE Total combine_one(Total total, Total update) {
  if constexpr (std::is_floating_point_v<Total>) {
    const hn::CappedTag<Total, 1> d;
    return hn::GetLane(combine<kReduction>(hn::Set(d, total), hn::Set(d, update)));
  } else if constexpr (kReduction == Reduction::min || kReduction == Reduction::max) {
    return kReduction == Reduction::min ? std::min(total, update) : std::max(total, update);
  } else {
    const auto a = static_cast<std::make_unsigned_t<Total>>(total);
    const auto b = static_cast<std::make_unsigned_t<Total>>(update);
    return kReduction == Reduction::add ? a + b : kReduction == Reduction::mul ? a * b : b;
  }
}

}  // namespace opwright::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
