// One file for each type, so that they compile side by side.

#include "ops/group_norm/cuda/kernel.cuh"

namespace opwright::group_norm_op {

template gpu::KernelFunction<Params> kernel_for<float>(Tiling, int, bool);

}  // namespace opwright::group_norm_op
