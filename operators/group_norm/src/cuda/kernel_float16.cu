// One file for each type, so that they compile side by side.

#include "cuda/kernel.cuh"

namespace group_norm_op {

template gpu::KernelFunction<Params> kernel_for<Half, Result::normalised>(Tiling, int, bool);
template gpu::KernelFunction<Params> kernel_for<Half, Result::moments>(Tiling, int, bool);

}  // namespace group_norm_op
