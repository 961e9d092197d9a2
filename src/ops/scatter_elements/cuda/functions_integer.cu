#include "ops/scatter_elements/cuda/functions.cuh"

namespace opwright::scatter_elements_op {

template Functions functions_for<std::int32_t>(Reduction);
template Functions functions_for<std::int64_t>(Reduction);

}  // namespace opwright::scatter_elements_op
