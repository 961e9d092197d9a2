#include "ops/scatter_elements/cuda/functions.cuh"

namespace opwright::scatter_elements_op {

template Functions combining_functions<std::int32_t>(Reduction);
template Functions combining_functions<std::int64_t>(Reduction);

}  // namespace opwright::scatter_elements_op
