#pragma once

#include <optional>
#include <vector>

#include "opwright/attributes.hpp"
#include "opwright/tensor.hpp"

namespace opwright {

/// An extent of an output that depends on data. The call describes it at its bound.
struct SizedAxis {
  std::size_t output;
  std::size_t axis;
  /// The output in which a run leaves the real extent.
  std::size_t size_output;

  friend bool operator==(const SizedAxis&, const SizedAxis&) = default;
};

/// A call that has been checked against its spec, which is all that a kernel is ever given.
struct Call {
  /// One entry for each tensor of the spec, in its order; empty for an optional one left out.
  /// A variadic input has one entry for each of its parts.
  std::vector<std::optional<TensorDesc>> inputs;
  std::vector<std::optional<TensorDesc>> outputs;
  /// With defaults filled in, and with the values of shape inputs.
  Attributes attributes;
  std::vector<SizedAxis> sized_axes;

  friend bool operator==(const Call&, const Call&) = default;
};

}  // namespace opwright
