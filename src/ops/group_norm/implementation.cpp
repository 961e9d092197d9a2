#include "ops/group_norm/kernels.hpp"

namespace opwright::group_norm_op {

Implementation implementation() {
  Implementation code;

  return code;
}

}  // namespace opwright::group_norm_op
