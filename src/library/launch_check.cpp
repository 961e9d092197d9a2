#include "core/cuda_check.hpp"
#include "library/library.hpp"

namespace opwright {

void check_launch() { gpu::check(cudaGetLastError(), "launch a kernel"); }

}  // namespace opwright
