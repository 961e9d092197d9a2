#include "ops/crop_and_resize/kernels.hpp"

namespace opwright::crop_and_resize_op {

Implementation implementation() {
  Implementation code;
  code.plan_cpu = plan_cpu;
  code.cpu_policies = cpu_policies();
  code.reference = reference;
  code.input_range = input_range;

  return code;
}

}  // namespace opwright::crop_and_resize_op
