// The few functions of CUDA's driver that its runtime has no form of. They are found at run time,
// so that a library still loads on a machine with no driver.
#pragma once

#include <cuda.h>

// cuda.h renames a function to the version that it declares, so the name is expanded first.
#define OPWRIGHT_QUOTED(name) #name
/// `OPWRIGHT_DRIVER(cuInit)` is that function, or null if the driver is too old to have it.
#define OPWRIGHT_DRIVER(name)                                                                \
  [] {                                                                                       \
    static void* const found = ::opwright::gpu::find_driver_function(OPWRIGHT_QUOTED(name)); \
    return reinterpret_cast<decltype(&(name))>(found);                                       \
  }()

namespace opwright::gpu {

void* find_driver_function(const char* name);

/// Throws unless `status` is success.
void check(CUresult status, const char* action);

}  // namespace opwright::gpu
