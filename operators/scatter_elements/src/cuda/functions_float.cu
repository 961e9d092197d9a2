// Apart from the integer types, so that they compile side by side.

#include "cuda/functions.cuh"

namespace scatter_elements_op {

template Functions combining_functions<float>(Reduction);
template Functions combining_functions<Half>(Reduction);
template Functions combining_functions<BFloat16>(Reduction);

}  // namespace scatter_elements_op
