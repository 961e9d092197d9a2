#include <nvtx3/nvToolsExt.h>

#include "core/gpu.hpp"

namespace opwright::gpu {
namespace {

nvtxDomainHandle_t domain() {
  static auto* const handle = nvtxDomainCreateA("opwright");
  return handle;
}

}  // namespace

ProfilerRange::ProfilerRange(const char* name) {
  const nvtxEventAttributes_t event{.version = NVTX_VERSION,
                                    .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                    .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                    .message = {.ascii = name}};
  nvtxDomainRangePushEx(domain(), &event);
}

ProfilerRange::~ProfilerRange() { nvtxDomainRangePop(domain()); }

}  // namespace opwright::gpu
