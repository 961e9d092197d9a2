#include "ops/scatter_elements/kernels.hpp"

namespace opwright::scatter_elements_op {

Implementation implementation() {
  Implementation code;

  return code;
}

}  // namespace opwright::scatter_elements_op
