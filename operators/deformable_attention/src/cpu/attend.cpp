#include "cpu/attend.hpp"

#include <opwright/sdk/cpu/simd_targets.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/attend.cpp"
#include <hwy/foreach_target.h>

#include <array>

#include <opwright/sdk/cpu/bilinear-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace deformable_attention_op::HWY_NAMESPACE {
namespace {

using namespace opwright::cpu::HWY_NAMESPACE;

// Works out the footprints of consecutive samples a batch at a time, ahead of their use.
class SampleStream {
 public:
  SampleStream(const Problem& problem, const Pointers& pointers, const PixelGrid* levels,
               cpu::Range samples)
      : problem_(problem), pointers_(pointers), levels_(levels), unread_(samples) {}

  /// Up to `most` of the next footprints, and at least one.
  HWY_INLINE std::span<const Footprint> take(std::int64_t most) {
    if (ready_.empty()) refill();
    const std::span<const Footprint> taken = ready_.first(std::min(most, std::ssize(ready_)));
    ready_ = ready_.subspan(taken.size());
    return taken;
  }

 private:
  static constexpr std::int64_t kBatch = 128;

  HWY_NOINLINE void refill() {
    const std::int64_t count = std::min(kBatch, unread_.count);
    std::array<float, 2 * kBatch> locations;
    std::array<float, kBatch> weights;
    dispatch_float(problem_.location_dtype, [&]<typename T>(std::type_identity<T>) {
      convert(static_cast<const T*>(pointers_.sampling_locations) + 2 * unread_.first, 2 * count,
              locations.data());
    });
    dispatch_float(problem_.weight_dtype, [&]<typename T>(std::type_identity<T>) {
      convert(static_cast<const T*>(pointers_.attention_weights) + unread_.first, count,
              weights.data());
    });
    auto level = static_cast<int>(unread_.first % problem_.samples() / problem_.points);
    auto point = static_cast<int>(unread_.first % problem_.points);
    for (std::int64_t i = 0; i < count; ++i) {
      batch_[i] = footprint_of(levels_[level], locations[2 * i], locations[2 * i + 1], weights[i]);
      if (++point < problem_.points) continue;
      point = 0;
      level = level + 1 < problem_.levels ? level + 1 : 0;
    }
    ready_ = std::span(batch_).first(count);
    unread_ = {unread_.first + count, unread_.count - count};
  }

  const Problem& problem_;
  const Pointers& pointers_;
  const PixelGrid* levels_;
  cpu::Range unread_;
  std::array<Footprint, kBatch> batch_;
  std::span<const Footprint> ready_;
};

// Makes kVectors vectors of channels of every head of some queries. Each has `count` lanes.
template <int kVectors, typename T, typename Count>
HWY_NOINLINE void attend_channels(const Problem& problem, SampleStream& stream, const T* image,
                                  std::int64_t queries, Count count, T* output) {
  constexpr hn::ScalableTag<float> kFloats;
  constexpr std::int64_t kLanes = kLanesOf<decltype(kFloats)>;
  for (std::int64_t query = 0; query < queries; ++query) {
    for (std::int64_t head = 0; head < problem.heads; ++head, output += problem.head_size) {
      const T* value = image + head * problem.head_size;
      std::array<hn::Vec<decltype(kFloats)>, kVectors> sums;
      for (auto& sum : sums) sum = hn::Zero(kFloats);
      for (std::int64_t left = problem.samples(); left > 0;) {
        const std::span<const Footprint> footprints = stream.take(left);
        left -= std::ssize(footprints);
        for (const Footprint& footprint : footprints) {
          for (int v = 0; v < kVectors; ++v) {
            sums[v] = hn::Add(sums[v], blend(kFloats, footprint, value + v * kLanes,
                                             problem.pixel_stride(), count));
          }
        }
      }
      for (int v = 0; v < kVectors; ++v) store(sums[v], output + v * kLanes, count);
    }
  }
}

void run(const Problem& problem, const Pointers& pointers, const PixelGrid* levels,
         std::int64_t image, cpu::Range queries) {
  constexpr std::int64_t kLanes = kLanesOf<hn::ScalableTag<float>>;
  const std::int64_t first_row = (image * problem.queries + queries.first) * problem.heads;
  const cpu::Range samples{first_row * problem.samples(),
                           queries.count * problem.heads * problem.samples()};
  dispatch_float(problem.dtype, [&]<typename T>(std::type_identity<T>) {
    T* output = static_cast<T*>(pointers.output) + first_row * problem.head_size;
    // With no pixels every sample is outside, and the values' pointer may be null.
    if (problem.pixels == 0) {
      std::fill_n(output, queries.count * problem.pixel_stride(), T(0.0F));
      return;
    }
    const T* value =
        static_cast<const T*>(pointers.value) + image * problem.pixels * problem.pixel_stride();
    for (std::int64_t i = 0; i < problem.head_size;) {
      SampleStream stream(problem, pointers, levels, samples);
      const std::int64_t left = problem.head_size - i;
      if (left >= 4 * kLanes) {
        attend_channels<4>(problem, stream, value + i, queries.count, Whole{}, output + i);
        i += 4 * kLanes;
      } else if (left >= 2 * kLanes) {
        attend_channels<2>(problem, stream, value + i, queries.count, Whole{}, output + i);
        i += 2 * kLanes;
      } else {
        attend_channels<1>(problem, stream, value + i, queries.count, left, output + i);
        i += kLanes;
      }
    }
  });
}

}  // namespace
}  // namespace deformable_attention_op::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
void deformable_attention_op::attend(const Problem& problem, const Pointers& pointers,
                                     const PixelGrid* levels, std::int64_t image,
                                     cpu::Range queries) {
  OPWRIGHT_DISPATCH(run)(problem, pointers, levels, image, queries);
}
#endif
