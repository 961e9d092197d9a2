// Apart from the integer types, so that they compile side by side.

#include "ops/scatter_elements/cuda/functions.cuh"

namespace opwright::scatter_elements_op {

template Functions combining_functions<float>(Reduction);
template Functions combining_functions<Half>(Reduction);
template Functions combining_functions<BFloat16>(Reduction);

}  // namespace opwright::scatter_elements_op
