// Kernels run in whatever CUDA context their caller has, and leave it as they found it.

#include <future>

#include "core/cuda_driver.hpp"
#include "core/gpu.hpp"
#include "ops/families.hpp"
#include "testing/graph.hpp"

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
struct GreenContext {
  explicit GreenContext(unsigned multiprocessors) {
    const char* action = "make a green context";
    const gpu::DeviceScope scope(kDevice.index);
    CUdevResource whole{};
    CUdevResource part{};
    unsigned parts = 1;
    CUdevResourceDesc description = nullptr;
    gpu::check(OPWRIGHT_DRIVER(cuDeviceGetDevResource)(0, &whole, CU_DEV_RESOURCE_TYPE_SM), action);
    gpu::check(OPWRIGHT_DRIVER(cuDevSmResourceSplitByCount)(&part, &parts, &whole, nullptr, 0,
                                                            multiprocessors),
               action);
    gpu::check(OPWRIGHT_DRIVER(cuDevResourceGenerateDesc)(&description, &part, 1), action);
    gpu::check(
        OPWRIGHT_DRIVER(cuGreenCtxCreate)(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM),
        action);
    gpu::check(OPWRIGHT_DRIVER(cuCtxFromGreenCtx)(&context, green), action);
    gpu::check(OPWRIGHT_DRIVER(cuGreenCtxStreamCreate)(&stream, green, CU_STREAM_NON_BLOCKING, 0),
               action);
  }
  GreenContext(const GreenContext&) = delete;
  GreenContext& operator=(const GreenContext&) = delete;
  ~GreenContext() {
    OPWRIGHT_DRIVER(cuStreamDestroy)(stream);
    OPWRIGHT_DRIVER(cuGreenCtxDestroy)(green);
  }

  CUgreenCtx green = nullptr;
  CUcontext context = nullptr;
  Stream stream = nullptr;
};

// The plans are made for the whole GPU, as a host's cache holds them.
TEST_P(CudaContexts, EveryPlanRunsOnAPartOfTheGpu) {
  const GreenContext small(8);
  const GreenContext larger(std::min(32, gpu::properties(0).multiprocessors / 2));
  for (const Workload& workload : GetParam().workloads(4)) {
    Trial trial(workload.op, workload.test);
    for (const Plan& plan : every_plan(trial, kDevice)) {
      SCOPED_TRACE(describe(trial, plan));
      Rig rig(trial, plan);
      rig.run(plan);
      rig.reset(plan);
      gpu::capture(kDevice.index, small.stream, [&] { rig.launch(plan, small.stream); })();
      ASSERT_EQ(rig.verdict(), "") << "in a graph";

      rig.reset(plan);
      rig.launch(plan, larger.stream);
      check_errors(kDevice, larger.stream);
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
