// How a GPU kernel raises an error. The kernel sets a flag in mapped host memory and carries on,
// and the host reports the message when it next looks at that stream. Nothing waits for the GPU.
#pragma once

#include "opwright/abi.h"
#include "opwright/context.hpp"
#include "opwright/error.hpp"

namespace opwright::gpu {

using FaultFlag = OpwrightFaultFlag;

/// For one run on a GPU. `message` must have static storage, as a string literal does.
FaultFlag fault_flag(const Context& context, const char* message,
                     ErrorKind kind = ErrorKind::refused);

#ifdef __CUDACC__
__device__ inline void report_fault(FaultFlag flag) {
  *static_cast<volatile std::uint32_t*>(flag.word) = flag.code;
}
#endif

}  // namespace opwright::gpu
