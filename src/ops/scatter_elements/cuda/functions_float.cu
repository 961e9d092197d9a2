// Apart from the integer types, so that they compile side by side.

#include "ops/scatter_elements/cuda/functions.cuh"

namespace opwright::scatter_elements_op {

template Functions functions_for<float>(Reduction);
template Functions functions_for<Half>(Reduction);
template Functions functions_for<BFloat16>(Reduction);

}  // namespace opwright::scatter_elements_op
