#pragma once

#include <optional>
#include <vector>

#include "opwright/attributes.hpp"
#include "opwright/tensor.hpp"

namespace opwright {

/// A call that has been checked against its spec, which is all that a kernel is ever given.
struct Call {
  /// One entry for each tensor of the spec, in its order; empty for an optional one left out.
  std::vector<std::optional<TensorDesc>> inputs;
  std::vector<std::optional<TensorDesc>> outputs;
  /// With defaults filled in.
  Attributes attributes;

  friend bool operator==(const Call&, const Call&) = default;
};

}  // namespace opwright
