#include "ops/crop_and_resize/kernels.hpp"

namespace opwright::crop_and_resize_op {

Implementation implementation() {
  Implementation code;

  return code;
}

}  // namespace opwright::crop_and_resize_op
