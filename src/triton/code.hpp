#pragma once

#include "opwright/triton_glue.hpp"
#include "spec/spec.hpp"

namespace opwright::glue {

/// The operator, and the part of it that names the kernel.
struct TritonSpec {
  explicit TritonSpec(const TritonCode& code);

  OpSpec op;
  TritonKernel kernel;
};

}  // namespace opwright::glue
