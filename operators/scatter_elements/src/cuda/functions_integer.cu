#include "cuda/functions.cuh"

namespace scatter_elements_op {

template Functions combining_functions<std::int32_t>(Reduction);
template Functions combining_functions<std::int64_t>(Reduction);

}  // namespace scatter_elements_op
