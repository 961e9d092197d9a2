// Which CUDA context a thread is in, and how much of the GPU that context has.

#include <dlfcn.h>

#include <mutex>
#include <optional>
#include <vector>

#include "core/cuda_driver.hpp"
#include "core/fail.hpp"
#include "core/gpu.hpp"

namespace opwright::gpu {
namespace {

// It is kept until the process ends, as the runtime keeps it.
CUcontext primary_context(int device) {
  static std::vector<std::pair<std::once_flag, CUcontext>> contexts(cuda_device_count());
  auto& slot = contexts[device];
  std::call_once(slot.first, [&] {
    check(OPWRIGHT_DRIVER(cuDevicePrimaryCtxRetain)(&slot.second, device), "select a GPU");
  });
  return slot.second;
}

// It does not create the primary context of a process that works in contexts of its own.
[[maybe_unused]] bool is_primary(int device, CUcontext context) {
  unsigned flags = 0;
  int is_active = 0;
  OPWRIGHT_DRIVER(cuDevicePrimaryCtxGetState)(device, &flags, &is_active);
  return is_active != 0 && context == primary_context(device);
}

bool is_current(int device) {
  const auto get_device = OPWRIGHT_DRIVER(cuCtxGetDevice);
  CUdevice current = 0;
  return get_device != nullptr && get_device(&current) == CUDA_SUCCESS && current == device;
}

}  // namespace

void* find_driver_function(const char* name) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  return driver != nullptr ? dlsym(driver, name) : nullptr;
}

void check(CUresult status, const char* action) {
  if (status == CUDA_SUCCESS) return;
  const char* cause = "unknown error";
  OPWRIGHT_DRIVER(cuGetErrorString)(status, &cause);
  fail(ErrorKind::device, "CUDA failed to {}: {}", action, cause);
}

// cudaSetDevice cannot go back to a green context or to none: it would create a context on GPU 0
// for a thread that never used that GPU.
DeviceScope::DeviceScope(int device) {
  if (is_current(device)) return;
  properties(device);  // Says why, if there is no such GPU.
  check(OPWRIGHT_DRIVER(cuCtxPushCurrent)(primary_context(device)), "select a GPU");
  has_switched_ = true;
}

DeviceScope::~DeviceScope() {
  if (has_switched_) OPWRIGHT_DRIVER(cuCtxPopCurrent)(nullptr);
}

int usable_multiprocessors(int device, [[maybe_unused]] Stream stream) {
#if CUDA_VERSION >= 12040
  const auto get_resource = OPWRIGHT_DRIVER(cuCtxGetDevResource);
  CUcontext context = nullptr;
  if (get_resource != nullptr &&
      OPWRIGHT_DRIVER(cuStreamGetCtx)(stream, &context) == CUDA_SUCCESS) {
    // Asking for the resource costs half a microsecond, so the last answer is kept. A destroyed
    // context's address may be reused, but its id is not, and a primary context is never destroyed.
    thread_local struct {
      CUcontext primary = nullptr;
      std::optional<unsigned long long> id;
      int count = 0;
    } last;
    if (last.primary == context && context != nullptr) return last.count;
    unsigned long long id = 0;
    CUdevResource resource{};
    if (OPWRIGHT_DRIVER(cuCtxGetId)(context, &id) == CUDA_SUCCESS) {
      if (last.id == id) return last.count;
      if (get_resource(context, &resource, CU_DEV_RESOURCE_TYPE_SM) == CUDA_SUCCESS) {
        last = {is_primary(device, context) ? context : nullptr, id,
                static_cast<int>(resource.sm.smCount)};
        return last.count;
      }
    }
  }
#endif
  return properties(device).multiprocessors;
}

}  // namespace opwright::gpu
