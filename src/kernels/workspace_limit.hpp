#pragma once

#include <cstddef>

#include "opwright/call.hpp"

namespace opwright {

/// What no plan's workspace may pass: twice the inputs and outputs together, and a megabyte.
inline std::size_t workspace_limit(const Call& call) {
  std::size_t bytes = 0;
  for (const auto* tensors : {&call.inputs, &call.outputs}) {
    for (const auto& tensor : *tensors) bytes += tensor ? tensor->storage_bytes() : 0;
  }
  return 2 * bytes + 1'000'000;
}

}  // namespace opwright
