#include "opwright/plugin_glue.hpp"
#include "opwright/sdk/cuda/check.hpp"

namespace opwright {

void glue::check_launch() { gpu::check(cudaGetLastError(), "launch a kernel"); }

}  // namespace opwright
