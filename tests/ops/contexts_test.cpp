// Kernels run in whatever CUDA context their caller has, and leave it as they found it.

#include <future>

#include "core/cuda_driver.hpp"
#include "core/gpu.hpp"
#include "ops/families.hpp"
#include "testing/graph.hpp"
#include "testing/green_context.hpp"

namespace opwright {
namespace {

constexpr Device kDevice = Device::cuda();

CUcontext current_context() {
  CUcontext context = nullptr;
  gpu::check(OPWRIGHT_DRIVER(cuCtxGetCurrent)(&context), "find the current context");
  return context;
}

class CudaContexts : public testing::TestWithParam<Family> {
 protected:
  void SetUp() override { skip_unless_present(kDevice); }
};

TEST_P(CudaContexts, AThreadWithNoContextIsLeftWithNone) {
  const Workload workload = GetParam().workloads(0).front();
  std::async(std::launch::async, [&] {
    expect_right(workload, kDevice, Bits::may_vary);
    EXPECT_EQ(current_context(), nullptr);
  }).get();
}

#if CUDA_VERSION >= 12050
// The plans are made for the whole GPU, as a host's cache holds them.
TEST_P(CudaContexts, EveryPlanRunsOnAPartOfTheGpu) {
  const gpu::GreenContext small = gpu::make_green_context(kDevice.index, 8);
  const gpu::GreenContext larger =
      gpu::make_green_context(kDevice.index, std::min(32, gpu::properties(0).multiprocessors / 2));
  for (const Workload& workload : GetParam().workloads(4)) {
    Trial trial(workload.op, workload.test);
    for (const Plan& plan : every_plan(trial, kDevice)) {
      SCOPED_TRACE(describe(trial, plan));
      Rig rig(trial, plan);
      rig.run(plan);
      rig.reset(plan);
      gpu::capture(kDevice.index, small.stream.get(),
                   [&] { rig.launch(plan, small.stream.get()); })();
      ASSERT_EQ(rig.verdict(), "") << "in a graph";

      rig.reset(plan);
      rig.launch(plan, larger.stream.get());
      check_errors(kDevice, larger.stream.get());
      ASSERT_EQ(rig.verdict(), "") << "on a green context's stream";

      rig.reset(plan);
      gpu::check(OPWRIGHT_DRIVER(cuCtxPushCurrent)(larger.context), "select a context");
      EXPECT_NO_THROW(rig.launch(plan));
      check_errors(kDevice);
      EXPECT_EQ(current_context(), larger.context);
      gpu::check(OPWRIGHT_DRIVER(cuCtxPopCurrent)(nullptr), "leave a context");
      ASSERT_EQ(rig.verdict(), "") << "in a green context";
    }
  }
}
#endif

INSTANTIATE_TEST_SUITE_P(, CudaContexts, testing::ValuesIn(kFamilies),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace opwright
