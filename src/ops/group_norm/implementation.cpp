#include "ops/group_norm/kernels.hpp"

namespace opwright::group_norm_op {

Implementation implementation() {
  Implementation code;
  code.reference = reference;

  return code;
}

}  // namespace opwright::group_norm_op
