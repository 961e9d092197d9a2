#include "cpu/filter.hpp"

#include <opwright/sdk/cpu/simd_targets.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/filter.cpp"
#include <hwy/foreach_target.h>

#include <array>
#include <bit>

#include <opwright/sdk/cpu/simd-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace nms_op::HWY_NAMESPACE {
namespace {

using namespace opwright::cpu::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kFloats;
constexpr std::int64_t kLanes = kLanesOf<decltype(kFloats)>;

template <typename T>
HWY_NOINLINE std::int64_t list(const Problem& problem, const T* scores, cpu::Range part,
                               Key* keys) {
  const auto least = hn::Set(kFloats, problem.least_score);
  const int background = problem.background_class;
  std::int64_t listed = 0;
  for_each_vector(kFloats, part.count, [&](std::int64_t i, auto count) OPWRIGHT_INLINE {
    const auto values = load(kFloats, scores + part.first + i, count);
    auto passes = hn::Ge(values, least);
    if constexpr (!kIsWhole<decltype(count)>) passes = hn::And(passes, hn::FirstN(kFloats, count));
    if (HWY_LIKELY(hn::AllFalse(kFloats, passes))) return;
    std::array<float, kLanes> widened;
    hn::StoreU(values, kFloats, widened.data());
    for (std::uint64_t lanes = hn::BitsFromMask(kFloats, passes); lanes != 0; lanes &= lanes - 1) {
      const int lane = std::countr_zero(lanes);
      const auto index = static_cast<int>(part.first + i + lane);
      if (background < 0 || index % problem.classes != background)
        keys[listed++] = key_of(widened[lane], index);
    }
  });
  return listed;
}

std::int64_t run_list(const Problem& problem, const void* scores, std::int64_t image,
                      cpu::Range part, Key* keys) {
  return dispatch_float(problem.dtype, [&]<typename T>(std::type_identity<T>) {
    return list(problem, static_cast<const T*>(scores) + image * problem.scores(), part, keys);
  });
}

// `overlap`, a vector of kept boxes at a time.
bool run_test(const KeptBlock* kept, std::int64_t count, const Box& extent, int group,
              float iou_threshold) {
  constexpr hn::RebindToSigned<decltype(kFloats)> kInts;
  const auto area = hn::Set(kFloats, extent.area());
  for (std::int64_t i = 0; i < count; i += kLanes) {
    const KeptBlock& block = kept[i / cpu::kMaxLanes];
    const std::int64_t lane = i % cpu::kMaxLanes;
    const auto edge = [&](int which)
                          OPWRIGHT_INLINE { return hn::LoadU(kFloats, block.edges[which] + lane); };
    const auto common_along = [&](int axis) OPWRIGHT_INLINE {
      return hn::Sub(hn::Min(edge(axis + 2), hn::Set(kFloats, extent.at[axis + 2])),
                     hn::Max(edge(axis), hn::Set(kFloats, extent.at[axis])));
    };
    const auto height = common_along(0);
    const auto width = common_along(1);
    const auto in_group = hn::Eq(hn::LoadU(kInts, block.groups + lane), hn::Set(kInts, group));
    const auto touches =
        hn::And(hn::Gt(hn::Min(height, width), hn::Zero(kFloats)),
                hn::And(hn::RebindMask(kFloats, in_group), hn::FirstN(kFloats, count - i)));
    if (hn::AllFalse(kFloats, touches)) continue;
    const auto common = hn::Mul(height, width);
    const auto kept_area = hn::Mul(hn::Sub(edge(2), edge(0)), hn::Sub(edge(3), edge(1)));
    const auto iou = hn::Div(common, hn::Sub(hn::Add(kept_area, area), common));
    if (!hn::AllFalse(kFloats, hn::And(touches, hn::Ge(iou, hn::Set(kFloats, iou_threshold)))))
      return true;
  }
  return false;
}

}  // namespace
}  // namespace nms_op::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nms_op {

std::int64_t list_candidates(const Problem& problem, const void* scores, std::int64_t image,
                             cpu::Range part, Key* keys) {
  return OPWRIGHT_DISPATCH(run_list)(problem, scores, image, part, keys);
}

bool is_suppressed(const KeptBlock* kept, std::int64_t count, const Box& extent, int group,
                   float iou_threshold) {
  return OPWRIGHT_DISPATCH(run_test)(kept, count, extent, group, iou_threshold);
}

}  // namespace nms_op
#endif
