#include "cpu/attend.hpp"

#include <opwright/sdk/cpu/simd_targets.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/attend.cpp"
#include <hwy/foreach_target.h>

#include <array>
#include <utility>

#include <opwright/sdk/cpu/bilinear-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace deformable_attention_op::HWY_NAMESPACE {
namespace {

using namespace opwright::cpu::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kFloats;
constexpr hn::ScalableTag<std::int32_t> kInts;
constexpr std::int64_t kLanes = kLanesOf<decltype(kFloats)>;

// Works out the footprints of consecutive samples a batch at a time, ahead of their use.
class SampleStream {
 public:
  static constexpr std::int64_t kBatch = 128;

  SampleStream(const Problem& problem, const Pointers& pointers, const PixelGrid* levels,
               cpu::Range samples)
      : problem_(problem), pointers_(pointers), levels_(levels), unread_(samples) {}

  /// Where in `batch()` the next samples are: at least one, and at most `most`.
  HWY_INLINE cpu::Range take(std::int64_t most) {
    if (ready_.count == 0) refill();
    const cpu::Range taken{ready_.first, std::min(most, ready_.count)};
    ready_ = {taken.end(), ready_.count - taken.count};
    return taken;
  }

  const Footprints<kBatch>& batch() const { return batch_; }

 private:
  // Each level is written in whole vectors, so the last one runs over.
  using Column = std::array<std::int32_t, kBatch + kLanes>;

  HWY_NOINLINE void refill() {
    const std::int64_t count = std::min(kBatch, unread_.count);
    dispatch_float(problem_.location_dtype, [&]<typename T>(std::type_identity<T>) {
      convert(static_cast<const T*>(pointers_.sampling_locations) + 2 * unread_.first, 2 * count,
              locations_.data());
    });
    dispatch_float(problem_.weight_dtype, [&]<typename T>(std::type_identity<T>) {
      convert(static_cast<const T*>(pointers_.attention_weights) + unread_.first, count,
              weights_.data());
    });
    list_levels(unread_.first % problem_.samples());
    for (std::int64_t i = 0; i < count; i += kLanes) {
      const PixelGrids grids{hn::LoadU(kInts, &heights_[i]), hn::LoadU(kInts, &widths_[i]),
                             hn::LoadU(kInts, &origins_[i])};
      Coordinates x;
      Coordinates y;
      hn::LoadInterleaved2(kFloats, &locations_[2 * i], x, y);
      batch_.set(i, grids, in_pixels(y, grids.height), in_pixels(x, grids.width),
                 hn::LoadU(kFloats, &weights_[i]));
    }
    ready_ = {0, count};
    unread_ = {unread_.first + count, unread_.count - count};
  }

  // As in `footprint_of`.
  static HWY_INLINE Coordinates in_pixels(Coordinates location, Integers extent) {
    return hn::Sub(hn::Mul(location, hn::ConvertTo(kFloats, extent)), hn::Set(kFloats, 0.5F));
  }

  // For a batch that starts with that sample of a head. Most batches start as the last one did.
  HWY_INLINE void list_levels(std::int64_t first) {
    if (first == std::exchange(listed_from_, first)) return;
    std::int64_t level = first / problem_.points;
    std::int64_t end = problem_.points - first % problem_.points;
    for (std::int64_t i = 0; i < kBatch; i = end, end += problem_.points) {
      for (; i < std::min(end, kBatch); i += kLanes) {
        hn::StoreU(hn::Set(kInts, levels_[level].height), kInts, &heights_[i]);
        hn::StoreU(hn::Set(kInts, levels_[level].width), kInts, &widths_[i]);
        hn::StoreU(hn::Set(kInts, levels_[level].origin), kInts, &origins_[i]);
      }
      level = level + 1 < problem_.levels ? level + 1 : 0;
    }
  }

  Footprints<kBatch> batch_;
  std::array<float, 2 * kBatch> locations_{};
  std::array<float, kBatch> weights_{};
  Column heights_;
  Column widths_;
  Column origins_;
  const Problem& problem_;
  const Pointers& pointers_;
  const PixelGrid* levels_;
  cpu::Range unread_;
  cpu::Range ready_{0, 0};
  std::int64_t listed_from_ = -1;
};

// Makes kVectors vectors of channels of every head of some queries. The last has `count` lanes.
template <int kVectors, typename D, typename T, typename Count>
HWY_NOINLINE void attend_vectors(D d, const Problem& problem, SampleStream& stream, const T* image,
                                 std::int64_t queries, Count count, T* output) {
  constexpr int kLast = kVectors - 1;
  const std::int64_t stride = problem.pixel_stride();
  for (std::int64_t query = 0; query < queries; ++query) {
    for (std::int64_t head = 0; head < problem.heads; ++head, output += problem.head_size) {
      const T* value = image + head * problem.head_size;
      std::array<hn::Vec<D>, kVectors> sums;
      for (auto& sum : sums) sum = hn::Zero(d);
      for (std::int64_t left = problem.samples(); left > 0;) {
        const cpu::Range taken = stream.take(left);
        left -= taken.count;
        for (std::int64_t i = taken.first; i < taken.end(); ++i) {
          const auto corners = stream.batch().corners(d, i, value, stride);
          HWY_UNROLL(3)
          for (int v = 0; v < kLast; ++v)
            sums[v] = hn::Add(sums[v], corners.blend(v * kLanesOf<D>));
          sums[kLast] = hn::Add(sums[kLast], corners.blend(kLast * kLanesOf<D>, count));
        }
      }
      for (int v = 0; v < kLast; ++v) store(sums[v], output + v * kLanesOf<D>);
      store(sums[kLast], output + kLast * kLanesOf<D>, count);
    }
  }
}

// For up to kVectors vectors of channels.
template <int kVectors, typename D, typename T>
HWY_INLINE void attend_channels(D d, const Problem& problem, SampleStream& stream, const T* image,
                                std::int64_t queries, std::int64_t channels, T* output) {
  const std::int64_t last = channels - (kVectors - 1) * kLanesOf<D>;
  if constexpr (kVectors > 1) {
    if (last <= 0)
      return attend_channels<kVectors - 1>(d, problem, stream, image, queries, channels, output);
  }
  if (last == kLanesOf<D>)
    return attend_vectors<kVectors>(d, problem, stream, image, queries, Whole{}, output);
  attend_vectors<kVectors>(d, problem, stream, image, queries, last, output);
}

void run(const Problem& problem, const Pointers& pointers, const PixelGrid* levels,
         std::int64_t image, cpu::Range queries) {
  constexpr int kMostVectors = 4;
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
    for (std::int64_t i = 0; i < problem.head_size; i += kMostVectors * kLanes) {
      SampleStream stream(problem, pointers, levels, samples);
      const std::int64_t channels = std::min(kMostVectors * kLanes, problem.head_size - i);
      with_lanes_for(channels, [&]<typename D>(D d) OPWRIGHT_INLINE {
        attend_channels<kLanesOf<D> == kLanes ? kMostVectors : 1>(
            d, problem, stream, value + i, queries.count, channels, output + i);
      });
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
