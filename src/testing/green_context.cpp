#include "testing/green_context.hpp"

#include "core/cuda_driver.hpp"
#include "core/fail.hpp"
#include "core/gpu.hpp"

namespace opwright::gpu {

GreenContext make_green_context(int device, [[maybe_unused]] int multiprocessors) {
  const DeviceScope scope(device);
#if CUDA_VERSION >= 12050
  if (OPWRIGHT_DRIVER(cuGreenCtxStreamCreate) != nullptr) {
    const char* action = "make a green context";
    CUdevResource whole{};
    CUdevResource part{};
    unsigned parts = 1;
    CUdevResourceDesc description = nullptr;
    CUgreenCtx green = nullptr;
    check(OPWRIGHT_DRIVER(cuDeviceGetDevResource)(device, &whole, CU_DEV_RESOURCE_TYPE_SM), action);
    check(OPWRIGHT_DRIVER(cuDevSmResourceSplitByCount)(&part, &parts, &whole, nullptr, 0,
                                                       multiprocessors),
          action);
    check(OPWRIGHT_DRIVER(cuDevResourceGenerateDesc)(&description, &part, 1), action);
    check(
        OPWRIGHT_DRIVER(cuGreenCtxCreate)(&green, description, device, CU_GREEN_CTX_DEFAULT_STREAM),
        action);
    const std::shared_ptr<CUgreenCtx_st> owner(green, OPWRIGHT_DRIVER(cuGreenCtxDestroy));
    CUcontext context = nullptr;
    Stream stream = nullptr;
    check(OPWRIGHT_DRIVER(cuCtxFromGreenCtx)(&context, green), action);
    check(OPWRIGHT_DRIVER(cuGreenCtxStreamCreate)(&stream, green, CU_STREAM_NON_BLOCKING, 0),
          action);
    return {context, {stream, [owner](Stream made) { OPWRIGHT_DRIVER(cuStreamDestroy)(made); }}};
  }
#endif
  fail(ErrorKind::unavailable, "a green context needs the toolkit and the driver of CUDA 12.5");
}

}  // namespace opwright::gpu
