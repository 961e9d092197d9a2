#include "cpu/crops.hpp"

#include <opwright/sdk/cpu/simd_targets.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/crops.cpp"
#include <hwy/foreach_target.h>

#include "cpu/pixels-inl.hpp"
#include "cpu/planes-inl.hpp"
#include "cpu/staged-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace crop_and_resize_op::HWY_NAMESPACE {
namespace {

void run_direct(const Problem& problem, const Operands& pointers, const Patch& patch) {
  PatchTaps taps;
  find_taps(problem, pointers.rois, patch, taps.rows.data(), taps.columns.data());
  dispatch_float(problem.dtype, [&]<typename T>(std::type_identity<T>) {
    const auto* maps = static_cast<const T*>(pointers.maps);
    auto* crops = static_cast<T*>(pointers.crops);
    if (problem.channels_last) {
      crop_pixels(problem, patch, taps, maps, crops, pointers.stores);
    } else if (is_small(problem, patch)) {
      crop_small_planes(problem, patch, taps, maps, crops);
    } else {
      crop_planes(problem, patch, taps, maps, crops, pointers.stores);
    }
  });
}

void run_staged(const Problem& problem, const Operands& pointers, const Stage& stage) {
  const std::int64_t image = stage.boxes.first / problem.boxes;
  const std::int64_t first_plane = image * problem.channels + stage.channels.first;
  dispatch_float(problem.dtype, [&]<typename T>(std::type_identity<T>) {
    interleave(static_cast<const T*>(pointers.maps) + first_plane * problem.image_pixels(),
               stage.channels.count, problem.image_pixels(), stage.pixels);
    crop_from_stage(problem, stage, static_cast<T*>(pointers.crops), pointers.stores);
  });
}

}  // namespace
}  // namespace crop_and_resize_op::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace crop_and_resize_op {

void find_taps(const Problem& problem, const float* rois, const Patch& patch, Tap* row_taps,
               Tap* column_taps) {
  const float* box = rois + 4 * patch.box;
  const auto fill = [](const AxisSampler& sampler, Range samples, Tap* taps) {
    for (int i = 0; i < samples.count; ++i) taps[i] = sampler(static_cast<int>(samples.first + i));
  };
  fill(AxisSampler(box[0], box[2], problem.height, problem.crop_height), patch.rows, row_taps);
  fill(AxisSampler(box[1], box[3], problem.width, problem.crop_width), patch.columns, column_taps);
}

void crop_direct(const Problem& problem, const Operands& pointers, const Patch& patch) {
  OPWRIGHT_DISPATCH(run_direct)(problem, pointers, patch);
}

void crop_staged(const Problem& problem, const Operands& pointers, const Stage& stage) {
  OPWRIGHT_DISPATCH(run_staged)(problem, pointers, stage);
}

}  // namespace crop_and_resize_op
#endif
