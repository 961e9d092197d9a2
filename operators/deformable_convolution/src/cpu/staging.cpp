#include "cpu/staging.hpp"

#include <opwright/sdk/cpu/simd_targets.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/staging.cpp"
#include <hwy/foreach_target.h>

#include <opwright/sdk/cpu/transpose-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace deformable_convolution_op::HWY_NAMESPACE {
namespace {

using namespace opwright::cpu::HWY_NAMESPACE;

void run_stage(const Problem& problem, const void* x, std::int64_t image, cpu::Range chunk,
               cpu::Range pixels, void* staged) {
  const std::int64_t start = image * problem.x.whole + chunk.first * problem.x.channel;
  dispatch_float(problem.dtype, [&]<typename T>(std::type_identity<T>) {
    to_channels_last(static_cast<const T*>(x) + start, chunk.count, problem.image_pixels(), pixels,
                     static_cast<T*>(staged) + start);
  });
}

}  // namespace
}  // namespace deformable_convolution_op::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace deformable_convolution_op {

void stage_pixels(const Problem& problem, const void* x, std::int64_t image, cpu::Range chunk,
                  cpu::Range pixels, void* staged) {
  OPWRIGHT_DISPATCH(run_stage)(problem, x, image, chunk, pixels, staged);
}

}  // namespace deformable_convolution_op
#endif
